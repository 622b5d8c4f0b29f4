package testbed

import "syscall"

// A process group of its own keeps Ctrl-C from the child, so that the parent can end its children in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
