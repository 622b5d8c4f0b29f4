package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"github.com/kevinburke/ssh_config"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"kedge/internal/failure"
)

// go-git's SSH handshake ignores the context, and only closing its socket ends it. The
// one way to hand it a socket is as a proxy, so each session poses as one: dialScheme://KEY.
const dialScheme = "kedge-session"

var dialers sync.Map // of dialer, by key

func findDialer(address *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
	if found, ok := dialers.Load(address.Host); ok {
		return found.(dialer), nil
	}
	return nil, net.ErrClosed
}

// dialer opens a socket that is watched, and closed when the session ends.
type dialer struct{ session *Session }

func (d dialer) Dial(network, _ string) (net.Conn, error) {
	_, address := d.session.remote.sshAddress()
	socket, err := new(net.Dialer).DialContext(d.session.ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.session.ctx, func() { _ = socket.Close() })
	return watchedSocket{socket, watched{socket, d.session}}, nil
}

func (d dialer) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	return d.Dial(network, address)
}

type watchedSocket struct {
	net.Conn
	reader io.Reader
}

func (w watchedSocket) Read(p []byte) (int, error) { return w.reader.Read(p) }

// sshAuth hands go-git a finished configuration.
type sshAuth struct{ config *ssh.ClientConfig }

func (sshAuth) Name() string                               { return gitssh.PublicKeysName }
func (sshAuth) String() string                             { return gitssh.PublicKeysName }
func (a sshAuth) ClientConfig() (*ssh.ClientConfig, error) { return a.config, nil }

// sshAddress applies what ~/.ssh/config says of the host.
func (r *Remote) sshAddress() (user, address string) {
	alias, port := r.endpoint.Host, r.endpoint.Port
	if port == 0 || port == 22 {
		port, _ = strconv.Atoi(ssh_config.Get(alias, "Port"))
	}
	host := strings.ReplaceAll(cmp.Or(ssh_config.Get(alias, "HostName"), alias), "%h", alias)
	return cmp.Or(r.endpoint.User, ssh_config.Get(alias, "User"), "git"), hostPort(host, cmp.Or(port, 22))
}

func (s *Session) sshClient() (client, error) {
	config, err := s.remote.sshConfig(s.ctx)
	if err != nil {
		return client{}, err
	}
	key := rand.Text()
	dialers.Store(key, dialer{s})
	context.AfterFunc(s.ctx, func() { dialers.Delete(key) })
	endpoint := *s.remote.endpoint
	endpoint.Proxy.URL = dialScheme + "://" + key
	if strings.HasPrefix(endpoint.Path, "/~") {
		endpoint.Path = endpoint.Path[1:]
	}
	return client{gitssh.DefaultClient, endpoint, sshAuth{config}}, nil
}

// explainSSH words a server's refusal to start a session. Some have no type to go by.
func (s *Session) explainSSH(err error) error {
	said, remarked := strings.CutPrefix(err.Error(), "unknown error: ")
	switch {
	case remarked:
		return denied{errors.New("the server said " + strconv.Quote(said))}
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return denied{errors.New("'" + s.remote.endpoint.Path + "' does not appear to be a git repository that the key has access to")}
	case strings.Contains(said, "unable to authenticate"):
		user, _ := s.remote.sshAddress()
		return failure.New(failure.Source, "the server accepted no SSH key for user %s", user).
			WithHint("give a key that may read the repository with --git-ssh-key-file or KEDGE_GIT_SSH_KEY")
	}
	return err
}
