package promote

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/secrets"
	"kedge/internal/yamledit"
)

// move plans the promotion of a release that both environments have.
func (j *promotion) move(ctx context.Context, source *environment.Release, targets variants) error {
	if err := targets.err(); err != nil {
		return err
	}
	target, head := targets[0], j.repo.Snapshot.Commit().Hash
	var reads []string
	for _, r := range targets {
		if r.Pin != "" && slices.ContainsFunc(r.Layers, environment.Layer.IsTemplate) {
			_, more, _ := j.digest(ctx, r, Scope{}) // a target that fails now may be mended by the promotion
			reads = append(reads, more...)
		}
	}
	if from, to := describeSource(source), describeSource(target); from != to && (source.Chart.Repo == "" || target.Chart.Repo == "") {
		j.plan.warn("%s keeps %s, though %s has %s: only a fetched chart's name, version and digest are promoted", target.Target(), to, source.Target(), from)
	}
	moves, err := waiting(source, targets, head, reads...)
	if err != nil || len(moves) == 0 {
		return err
	}
	j.plan.Releases = append(j.plan.Releases, Moved{Release: target.Folder, Moves: moves})
	err = j.files.edit(j.repo.Snapshot, target.File, func(data []byte) (_ []byte, err error) {
		for _, field := range chartFields(target.Chart, source.Chart) {
			if data, err = setOrDelete(data, field.next, "chart", field.key); err != nil {
				return nil, err
			}
		}
		if next := cmp.Or(source.Pin, head); target.Pin != "" && !sameCommit(target.Pin, next) {
			return yamledit.SetText(data, next, "pin")
		}
		return data, nil
	})
	return errors.Join(err, j.copyVersion(source, target.Dir, versionLayers(target)))
}

func setOrDelete(data []byte, text string, path ...string) ([]byte, error) {
	if text == "" {
		return yamledit.Delete(data, path...)
	}
	return yamledit.SetText(data, text, path...)
}

func describeSource(r *environment.Release) string {
	switch {
	case r.Manifests != "":
		return "the manifests in " + strings.TrimPrefix(r.Manifests, r.Dir+"/")
	case r.Chart.Path != "":
		return "the chart in " + strings.TrimPrefix(r.Chart.Path, r.Dir+"/")
	default:
		return "the chart " + r.Chart.Name + " " + r.Chart.Version
	}
}

// copyVersion gives the folder, which has the old layers, the values of the source's version.yaml.
func (j *promotion) copyVersion(source *environment.Release, dir string, old [2]environment.Layer) error {
	for i, layer := range versionLayers(source) {
		if layer.ID == old[i].ID {
			continue
		}
		name := cmp.Or(old[i].Path, path.Join(dir, path.Base(layer.Path)))
		before, beforeErr := readIfAny(j.repo.Snapshot, name)
		after, afterErr := readLayer(source, layer)
		switch {
		case beforeErr != nil || afterErr != nil:
			return errors.Join(beforeErr, afterErr)
		case secrets.IsEncrypted(before) || secrets.IsEncrypted(after):
			return failure.New(failure.Config, "is encrypted here or in %s, and secrets are never promoted", j.From).At(name, 0).
				WithHint("keep secrets in secrets.yaml, and version.yaml in plain text")
		case len(fileMoves(name, before, after)) == 0:
		case before == nil || after == nil || layer.IsTemplate():
			j.files[name] = after
		default:
			edited, err := yamledit.Copy(before, after)
			if err != nil {
				edited = after // with anchors only the whole file is sure to mean the same
			}
			j.files[name] = edited
		}
	}
	return nil
}
