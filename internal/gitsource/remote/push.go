package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// ErrDenied matches the errors of a server that was reached and said no.
var ErrDenied = errors.New("denied")

type denied struct{ error }

func (denied) Is(target error) bool { return target == ErrDenied }

// Push moves a branch from old, which is zero for a new branch, to a commit. It
// changes nothing if the branch is elsewhere. The pack holds what the server lacks.
func (r *Remote) Push(ctx context.Context, branch string, old, commit plumbing.Hash, pack []byte) error {
	s, err := r.connect(ctx, true)
	if err != nil {
		return err
	}
	return s.ask(func() error {
		return s.push(&packp.Command{Name: plumbing.NewBranchReferenceName(branch), Old: old, New: commit}, pack)
	})
}

func (s *Session) push(command *packp.Command, pack []byte) error {
	if s.Refs[command.Name.String()] != command.Old {
		return fmt.Errorf("%s has moved", command.Name)
	}
	var said strings.Builder // by the server's hooks
	request := packp.NewReferenceUpdateRequestFromCapabilities(s.capabilities)
	request.Commands, request.Packfile, request.Progress = []*packp.Command{command}, io.NopCloser(bytes.NewReader(pack)), &said
	_ = request.Capabilities.Set(capability.ReportStatus) // only a capability with arguments can fail
	if s.capabilities.Supports(capability.Sideband64k) {
		_ = request.Capabilities.Set(capability.Sideband64k)
	}
	report, err := s.service.(transport.ReceivePackSession).ReceivePack(s.ctx, request)
	if report == nil {
		return cmp.Or(err, errors.New("the server sent no report"))
	}
	if err := report.Error(); err != nil {
		return denied{fmt.Errorf("%w %.500s", err, strings.Join(strings.Fields(said.String()), " "))}
	}
	return nil
}
