package promote

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"kedge/internal/chart"
	"kedge/internal/environment"
)

// versionLayers returns a release's version.yaml and its version.yaml.gotmpl. Either may be zero.
func versionLayers(r *environment.Release) (layers [2]environment.Layer) {
	for _, layer := range r.Layers {
		switch strings.TrimPrefix(layer.Path, r.Dir) {
		case "/version.yaml", "/version.yml":
			layers[0] = layer
		case "/version.yaml.gotmpl", "/version.yml.gotmpl":
			layers[1] = layer
		}
	}
	return layers
}

func readLayer(r *environment.Release, layer environment.Layer) ([]byte, error) {
	if layer.Path == "" {
		return nil, nil
	}
	return readIfAny(r.Files, layer.Path)
}

// chartField is one of the keys under chart: that a promotion moves.
type chartField struct{ key, old, next string }

// chartFields lists the fields that differ. A chart in the repository has none: it moves with the pin.
func chartFields(old, next chart.Ref) []chartField {
	if old.Repo == "" || next.Repo == "" {
		return nil
	}
	fields := []chartField{{"name", old.Name, next.Name}, {"version", old.Version, next.Version}, {"digest", old.Digest, next.Digest}}
	return slices.DeleteFunc(fields, func(f chartField) bool { return f.old == f.next })
}

func chartMoves(old, next chart.Ref) (moves []Move) {
	for _, field := range chartFields(old, next) {
		moves = append(moves, Move{What: "chart " + field.key, From: field.old, To: field.next})
	}
	return moves
}

// versionMoves lists how the chart and version.yaml of next differ from those of old.
func versionMoves(old, next *environment.Release) ([]Move, error) {
	moves := chartMoves(old.Chart, next.Chart)
	oldLayers := versionLayers(old)
	for i, layer := range versionLayers(next) {
		if layer.ID == oldLayers[i].ID {
			continue
		}
		before, err := readLayer(old, oldLayers[i])
		if err != nil {
			return nil, err
		}
		after, err := readLayer(next, layer)
		if err != nil {
			return nil, err
		}
		moves = append(moves, fileMoves(path.Base(cmp.Or(oldLayers[i].Path, layer.Path)), before, after)...)
	}
	return moves, nil
}

// waiting lists what a promotion from source would move in target. Shared files
// count only if they differ, for the source's commit is new after every promotion.
func waiting(source *environment.Release, targets variants, head string, also ...string) ([]Move, error) {
	target := targets[0]
	moves, err := versionMoves(target, source)
	next := cmp.Or(source.Pin, head)
	if err != nil || target.Pin == "" || sameCommit(target.Pin, next) {
		return moves, err
	}
	shared := targets.sharedChanges(source.Files, also...)
	if len(moves)+len(shared) > 0 {
		moves = append(moves, Move{What: "pin", From: short(target.Pin), To: short(next)})
	}
	if len(shared) > 0 {
		moves = append(moves, withThePin(shared))
	}
	return moves, nil
}

func sameCommit(a, b string) bool {
	shared := min(len(a), len(b))
	return shared > 0 && strings.EqualFold(a[:shared], b[:shared])
}
