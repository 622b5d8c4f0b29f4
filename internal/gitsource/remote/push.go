package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// ErrDenied matches the errors of a server that was reached and said no.
var ErrDenied = errors.New("denied")

type denied struct{ error }

func (denied) Is(target error) bool { return target == ErrDenied }

// Push moves a branch from old, which is zero for a new branch, to a commit. It
// changes nothing if the branch is elsewhere. The pack holds what the server lacks.
func (r *Remote) Push(ctx context.Context, branch string, old, commit plumbing.Hash, pack []byte) error {
	s, err := r.connect(ctx, receivePack)
	if err != nil {
		return err
	}
	s.patience = packPatience
	s.watchdog.Reset(s.patience)
	if err := s.push("refs/heads/"+branch, old, commit, pack); err != nil {
		return s.fail(err)
	}
	s.Close()
	return nil
}

func (s *Session) push(ref string, old, commit plumbing.Hash, pack []byte) error {
	if s.Refs[ref] != old {
		return fmt.Errorf("%s has moved", ref)
	}
	command := fmt.Sprintf("%s %s %s\x00%s", old, commit, ref, capability.ReportStatus)
	multiplexed := s.capabilities.Supports(capability.Sideband64k)
	if multiplexed {
		command += " " + capability.Sideband64k.String()
	}
	var body bytes.Buffer
	if err := pktline.NewEncoder(&body).EncodeString(command, pktline.FlushString); err != nil {
		return err
	}
	stream, err := s.connection.request(append(body.Bytes(), pack...))
	if err != nil {
		return err
	}
	var response io.Reader = watched{stream, s}
	var said strings.Builder // by the server's hooks
	if multiplexed {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, response)
		demuxer.Progress, response = &said, demuxer
	}
	report := packp.NewReportStatus()
	if err := report.Decode(response); err != nil {
		return fmt.Errorf("reading the server's report: %w", err)
	}
	if err := report.Error(); err != nil {
		return denied{fmt.Errorf("%w %.500s", err, strings.Join(strings.Fields(said.String()), " "))}
	}
	return nil
}
