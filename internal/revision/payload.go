package revision

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"

	"kedge/internal/failure"
)

const (
	// recordFile is where the record travels: among the chart's files, which Helm keeps and never prints.
	recordFile = "kedge.dev/record.json"
	// headroom leaves space for the progress and the cause of failure that are added later.
	headroom    = 16 << 10
	maxUnpacked = 256 << 20
)

// helmRelease mirrors Helm's release, leaving raw what kedge only passes on.
type helmRelease struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Version     int               `json:"version"`
	Info        releasev1.Info    `json:"info"`
	Chart       helmChart         `json:"chart"`
	Config      map[string]any    `json:"config,omitempty"`
	Manifest    string            `json:"manifest,omitempty"`
	Hooks       []*releasev1.Hook `json:"hooks,omitempty"`
	ApplyMethod string            `json:"apply_method,omitempty"`
}

type helmChart struct {
	Metadata  *chartv2.Metadata `json:"metadata"`
	Values    json.RawMessage   `json:"values,omitempty"`
	Lock      json.RawMessage   `json:"lock,omitempty"`
	Templates json.RawMessage   `json:"templates,omitempty"`
	Schema    json.RawMessage   `json:"schema,omitempty"`
	Files     []helmFile        `json:"files,omitempty"`
}

type helmFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

type embeddedRecord struct {
	// Number tells kedge's own revision from the copy that `helm rollback` makes of it.
	Number int    `json:"number"`
	Record Record `json:"record"`
	Ledger Ledger `json:"ledger"`
}

// Payload is a revision's content as its Secret holds it, a tenth of the size or less.
type Payload []byte

// Encode packs a revision, and refuses one that no Secret can hold.
func Encode(r Revision, content *Content) (Payload, error) {
	release := content.stored
	release.Name, release.Namespace = r.Name, r.Namespace
	release.Config, release.Manifest, release.Hooks = content.Values, content.Manifest, content.Hooks
	release.Chart.Metadata, release.Chart.Values = content.Metadata, content.Defaults
	release.Info.Status, release.Info.Description, release.Info.Notes = common.Status(r.Status), content.Description, content.Notes
	release.Info.FirstDeployed = content.FirstDeployed
	if release.Version != r.Number {
		release.Version, release.Info.LastDeployed = r.Number, r.Created
		release.Info.Deleted = time.Time{}
	}
	if r.ByKedge() {
		record, err := json.Marshal(embeddedRecord{Number: r.Number, Record: r.Record, Ledger: content.Ledger})
		if err != nil {
			return nil, err
		}
		release.Chart.Files = []helmFile{{Name: recordFile, Data: record}}
		release.ApplyMethod = string(releasev1.ApplyMethodServerSideApply)
	}
	plain, err := json.Marshal(release)
	if err != nil {
		return nil, err
	}
	limit := corev1.MaxSecretSize
	if r.UID == "" {
		limit -= headroom
	}
	return pack(plain, limit)
}

var fastCompressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return compressor
}}

func pack(plain []byte, limit int) (Payload, error) {
	fast := fastCompressors.Get().(*gzip.Writer)
	defer fastCompressors.Put(fast)
	payload := compress(fast, plain)
	if len(payload) > limit {
		tight, _ := gzip.NewWriterLevel(nil, gzip.BestCompression)
		payload = compress(tight, plain)
	}
	if len(payload) > limit {
		return nil, failure.New(failure.Template, "the revision is too large for a Secret: %d KiB compressed, where %d KiB fit; nothing was changed",
			len(payload)>>10, limit>>10).WithHint("split the chart into two releases, or move its CRDs to crds/, which is not stored")
	}
	return payload, nil
}

func compress(compressor *gzip.Writer, plain []byte) Payload {
	var packed bytes.Buffer
	compressor.Reset(&packed)
	_, _ = compressor.Write(plain) // a Buffer takes every write
	_ = compressor.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

var decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Decode unpacks the payload. The record is empty unless kedge made this very revision.
func (p Payload) Decode() (*Content, Record, error) {
	reader := decompressors.Get().(*gzip.Reader)
	defer decompressors.Put(reader)
	var release helmRelease
	err := reader.Reset(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(p)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(reader, maxUnpacked)).Decode(&release)
	}
	if err != nil {
		return nil, Record{}, fmt.Errorf("not a Helm release: %w", err)
	}
	content := &Content{
		Manifest: release.Manifest, Values: release.Config, Defaults: release.Chart.Values, Hooks: release.Hooks,
		Notes: release.Info.Notes, Metadata: release.Chart.Metadata, Description: release.Info.Description,
		FirstDeployed: release.Info.FirstDeployed, stored: release,
	}
	var embedded embeddedRecord
	for _, file := range release.Chart.Files {
		if file.Name == recordFile {
			if err := json.Unmarshal(file.Data, &embedded); err != nil {
				return nil, Record{}, fmt.Errorf("damaged record: %w", err)
			}
		}
	}
	content.Ledger = embedded.Ledger
	if embedded.Number != release.Version {
		return content, Record{}, nil
	}
	return content, embedded.Record, nil
}

// TargetNamespace is where the release's objects are. Flux may store the revision in another.
func (c *Content) TargetNamespace() string { return c.stored.Namespace }
