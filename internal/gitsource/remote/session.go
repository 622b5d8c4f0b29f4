package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// How long a server may be silent, and how long a session may last in all.
const (
	refsPatience = 15 * time.Second
	packPatience = 60 * time.Second
	maxDuration  = 15 * time.Minute
)

// The services of a Git server.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// ErrTimeout means that the server stopped answering.
var ErrTimeout = errors.New("the server stopped answering")

// connection carries one exchange with one of the services.
type connection interface {
	advertisement() (io.Reader, error)
	request(body []byte) (io.Reader, error)
	// close returns, after a failure, what else the server said.
	close(failed bool) (remark string)
}

// Session has seen a remote's refs and can fetch one pack.
type Session struct {
	// Refs has the branches and tags by their full names, and HEAD.
	Refs map[string]plumbing.Hash
	// DefaultBranch is empty if the server doesn't say.
	DefaultBranch string

	remote       *Remote
	service      string
	connection   connection
	capabilities *capability.List
	secrets      []string

	ctx      context.Context
	cancel   context.CancelFunc
	watchdog *time.Timer
	patience time.Duration
}

// Connect asks for the remote's refs. The context bounds the whole session.
func (r *Remote) Connect(ctx context.Context) (*Session, error) { return r.connect(ctx, uploadPack) }

func (r *Remote) connect(ctx context.Context, service string) (*Session, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	s := &Session{remote: r, service: service, patience: refsPatience, watchdog: time.AfterFunc(refsPatience, func() { giveUp(ErrTimeout) })}
	ctx, stop := context.WithTimeoutCause(ctx, maxDuration, ErrTimeout)
	s.ctx, s.cancel = ctx, func() { stop(); giveUp(nil) }
	var err error
	if r.endpoint.Protocol == "ssh" {
		s.connection, err = r.dialSSH(ctx, service)
	} else {
		s.connection, s.secrets, err = r.dialHTTP(ctx, service)
	}
	if err != nil {
		s.connection = nil
	} else {
		err = s.readRefs()
	}
	if err != nil {
		return nil, s.fail(err)
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() { s.end(false) }

func (s *Session) end(failed bool) (remark string) {
	if s.connection != nil {
		remark, s.connection = s.connection.close(failed), nil
	}
	s.watchdog.Stop()
	s.cancel()
	return remark
}

func (s *Session) fail(err error) error {
	if cause := context.Cause(s.ctx); cause != nil {
		err = cause
	}
	if remark := s.end(true); remark != "" {
		err = fmt.Errorf("%w; the server said %q", err, remark)
	}
	if s.service == receivePack {
		explained := s.remote.explain("pushing to", err, s.secrets)
		explained.Temporary = !errors.Is(err, ErrDenied)
		return explained
	}
	return s.remote.explain("fetching", err, s.secrets)
}

// watched puts off the watchdog whenever bytes arrive.
type watched struct {
	io.Reader
	session *Session
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.session.watchdog.Reset(w.session.patience)
	return n, err
}

func (s *Session) readRefs() error {
	stream, err := s.connection.advertisement()
	if err != nil {
		return err
	}
	advertised := packp.NewAdvRefs()
	if err := advertised.Decode(bufio.NewReader(watched{stream, s})); errors.Is(err, packp.ErrEmptyInput) {
		return denied{errors.New("the connection ended without an answer")}
	} else if err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		return fmt.Errorf("reading the list of branches: %w", err)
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

// Fetch hands store a pack of what want has and the haves don't, and ends the
// session. Naming the haves and "done" at once makes that a single round trip.
func (s *Session) Fetch(want plumbing.Hash, haves []plumbing.Hash, store func(pack io.Reader) error) error {
	s.patience = packPatience
	s.watchdog.Reset(s.patience)
	if err := s.fetch(want, haves, store); err != nil {
		return s.fail(err)
	}
	s.Close()
	return nil
}

func (s *Session) fetch(want plumbing.Hash, haves []plumbing.Hash, store func(io.Reader) error) error {
	wanted := "want " + want.String()
	for _, c := range []capability.Capability{
		capability.MultiACKDetailed, capability.MultiACK, capability.Sideband64k,
		capability.ThinPack, capability.OFSDelta, capability.NoProgress,
	} {
		if s.capabilities.Supports(c) {
			wanted += " " + c.String()
		}
	}
	lines := []string{wanted + "\n", pktline.FlushString}
	for _, have := range haves {
		lines = append(lines, "have "+have.String()+"\n")
	}
	var body bytes.Buffer
	if err := pktline.NewEncoder(&body).EncodeString(append(lines, "done\n")...); err != nil {
		return err
	}
	stream, err := s.connection.request(body.Bytes())
	if err != nil {
		return err
	}
	response := bufio.NewReaderSize(watched{stream, s}, 32<<10)
	if err := skipAcknowledgements(response); err != nil {
		return err
	}
	if !s.capabilities.Supports(capability.Sideband64k) {
		return store(response)
	}
	return store(sideband.NewDemuxer(sideband.Sideband64k, response))
}

// skipAcknowledgements reads up to the pack, whichever kind of acknowledgement the server uses.
func skipAcknowledgements(response *bufio.Reader) error {
	lines := pktline.NewScanner(response)
	for {
		next, err := response.Peek(7)
		if err != nil {
			return fmt.Errorf("the connection ended before the pack: %w", err)
		}
		if word := string(next[4:]); word != "ACK" && word != "NAK" && word != "ERR" {
			return nil
		}
		if !lines.Scan() {
			return fmt.Errorf("the server sent no pack: %w", cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
		}
	}
}
