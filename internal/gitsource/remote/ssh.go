package remote

import (
	"cmp"
	"context"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/kevinburke/ssh_config"
	"golang.org/x/crypto/ssh"

	"kedge/internal/failure"
)

// farewell is how long the server gets to finish once the session is over.
const farewell = time.Second

// sshConnection runs a Git service on the server.
type sshConnection struct {
	socket  net.Conn
	stdin   io.WriteCloser
	stdout  io.Reader
	remarks chan string
	asked   bool
}

// sshAddress applies what ~/.ssh/config says of the host.
func (r *Remote) sshAddress() (user, address string) {
	alias, port := r.endpoint.Host, r.endpoint.Port
	if port == 0 || port == 22 {
		port, _ = strconv.Atoi(ssh_config.Get(alias, "Port"))
	}
	host := strings.ReplaceAll(cmp.Or(ssh_config.Get(alias, "HostName"), alias), "%h", alias)
	return cmp.Or(r.endpoint.User, ssh_config.Get(alias, "User"), "git"), hostPort(host, cmp.Or(port, 22))
}

func (r *Remote) dialSSH(ctx context.Context, service string) (connection, error) {
	_, address := r.sshAddress()
	config, err := r.SSHConfig(ctx)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() }) // the session always ends its context
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if err != nil {
		if strings.Contains(err.Error(), "unable to authenticate") {
			return nil, failure.New(failure.Source, "the server accepted no SSH key for user %s", config.User).
				WithHint("give a key that may read the repository with --git-ssh-key-file or KEDGE_GIT_SSH_KEY")
		}
		return nil, err
	}
	session, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	// Asking for a pipe fails only after Start.
	c := &sshConnection{socket: socket, remarks: make(chan string, 1)}
	c.stdin, _ = session.StdinPipe()
	c.stdout, _ = session.StdoutPipe()
	stderr, _ := session.StderrPipe()
	go func() {
		start, _ := io.ReadAll(io.LimitReader(stderr, 500))
		c.remarks <- strings.TrimSpace(string(start))
		_, _ = io.Copy(io.Discard, stderr)
	}()
	path := r.endpoint.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return c, session.Start(service + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (c *sshConnection) advertisement() (io.Reader, error) { return c.stdout, nil }

func (c *sshConnection) request(body []byte) (io.Reader, error) {
	c.asked = true
	_, err := c.stdin.Write(body)
	return c.stdout, err
}

func (c *sshConnection) close(failed bool) (remark string) {
	_ = c.socket.SetDeadline(time.Now().Add(farewell))
	if !c.asked {
		_, _ = c.stdin.Write(pktline.FlushPkt) // nothing is wanted
	}
	_ = c.stdin.Close()
	if failed {
		return <-c.remarks
	}
	return ""
}
