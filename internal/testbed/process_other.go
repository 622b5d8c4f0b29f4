//go:build !linux

package testbed

import "syscall"

// Without a signal for the parent's death, the child stays in its process group, where Ctrl-C reaches it.
func childAttributes() *syscall.SysProcAttr { return nil }
