package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// How long a server may be silent, and how long a session may last in all.
const (
	refsPatience = 15 * time.Second
	packPatience = 60 * time.Second
	maxDuration  = 15 * time.Minute
)

// ErrTimeout means that the server stopped answering.
var ErrTimeout = errors.New("the server stopped answering")

// Session has seen a remote's refs and can fetch one pack.
type Session struct {
	// Refs has the branches and tags by their full names, and HEAD.
	Refs map[string]plumbing.Hash
	// DefaultBranch is empty if the server doesn't say.
	DefaultBranch string

	remote       *Remote
	pushing      bool
	service      transport.Session
	capabilities *capability.List
	secrets      []string

	ctx      context.Context
	cancel   context.CancelFunc
	watchdog *time.Timer
	asked    atomic.Bool // for a pack, or to take one
}

// client is what go-git needs to open a session.
type client struct {
	transport.Transport
	endpoint transport.Endpoint
	auth     transport.AuthMethod
}

// Connect asks for the remote's refs. The context bounds the whole session.
func (r *Remote) Connect(ctx context.Context) (*Session, error) { return r.connect(ctx, false) }

func (r *Remote) connect(ctx context.Context, pushing bool) (*Session, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	s := &Session{remote: r, pushing: pushing, watchdog: time.AfterFunc(refsPatience, func() { giveUp(ErrTimeout) })}
	ctx, stop := context.WithTimeoutCause(ctx, maxDuration, ErrTimeout)
	s.ctx, s.cancel = ctx, func() { stop(); giveUp(nil) }
	if err := s.open(); err != nil {
		if r.endpoint.Protocol == "ssh" {
			err = s.explainSSH(err)
		}
		return nil, s.fail(err)
	}
	return s, nil
}

func (s *Session) open() error {
	newClient := s.httpClient
	if s.remote.endpoint.Protocol == "ssh" {
		newClient = s.sshClient
	}
	c, err := newClient()
	if err != nil {
		return err
	}
	var service transport.Session
	if s.pushing {
		service, err = c.NewReceivePackSession(&c.endpoint, c.auth)
	} else {
		service, err = c.NewUploadPackSession(&c.endpoint, c.auth)
	}
	if err != nil {
		return err
	}
	s.service = service
	return s.readRefs()
}

func (s *Session) readRefs() error {
	advertised, err := s.service.AdvertisedReferencesContext(s.ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		advertised = packp.NewAdvRefs()
	} else if err != nil {
		return err
	}
	s.capabilities, s.Refs = advertised.Capabilities, map[string]plumbing.Hash{}
	for name, id := range advertised.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			s.Refs[name] = id
		}
	}
	if advertised.Head != nil {
		s.Refs["HEAD"] = *advertised.Head
	}
	for _, link := range s.capabilities.Get(capability.SymRef) {
		if branch, found := strings.CutPrefix(link, "HEAD:refs/heads/"); found {
			s.DefaultBranch = branch
		}
	}
	return nil
}

// Close ends the session.
func (s *Session) Close() {
	if s.service != nil {
		_ = s.service.Close() // the answer is in, or has failed already
		s.service = nil
	}
	s.watchdog.Stop()
	s.cancel()
}

func (s *Session) fail(err error) error {
	if cause := context.Cause(s.ctx); cause != nil {
		err = cause
	}
	s.Close()
	err = withoutRequest(err)
	if s.pushing {
		explained := s.remote.explain("pushing to", err, s.secrets)
		explained.Temporary = !errors.Is(err, ErrDenied)
		return explained
	}
	return s.remote.explain("fetching", err, s.secrets)
}

// watched puts off the watchdog whenever bytes arrive.
type watched struct {
	io.ReadCloser
	session *Session
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if w.session.asked.Load() {
		w.session.watchdog.Reset(packPatience)
	} else {
		w.session.watchdog.Reset(refsPatience)
	}
	return n, err
}

// ask runs the session's one request, and ends it.
func (s *Session) ask(request func() error) error {
	s.asked.Store(true)
	s.watchdog.Reset(packPatience)
	if err := request(); err != nil {
		return s.fail(err)
	}
	s.Close()
	return nil
}

// Fetch hands store a pack of what want has and the haves don't, and ends the session.
// Unlike go-git's Remote.Fetch, it needs no second list of refs and no walk over history.
func (s *Session) Fetch(want plumbing.Hash, haves []plumbing.Hash, store func(pack io.Reader) error) error {
	return s.ask(func() error {
		request := packp.NewUploadPackRequestFromCapabilities(s.capabilities)
		request.Wants, request.Haves = []plumbing.Hash{want}, haves
		response, err := s.service.(transport.UploadPackSession).UploadPack(s.ctx, request)
		if err != nil {
			return fmt.Errorf("asking for a pack: %w", withoutRequest(err))
		}
		defer func() { _ = response.Close() }()
		if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
			return store(sideband.NewDemuxer(sideband.Sideband64k, response))
		}
		return store(response)
	})
}
