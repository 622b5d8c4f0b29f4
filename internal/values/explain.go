package values

import (
	"maps"
	"slices"
)

// Setting is one place where a value is written.
type Setting struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	// File is empty for a value that Helm copies between a chart and its subcharts.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Origin explains one value. A list counts as one value, since lists never merge.
type Origin struct {
	Setting
	// Deleted says that the setting is a null, or replaced a map, and so removed the key.
	Deleted bool `json:"deleted,omitempty"`
	// ReplacesList says that the value is a list that took the place of another, whole.
	ReplacesList bool `json:"replacesList,omitempty"`
	// Overrides are the settings that lost, the latest first.
	Overrides []Setting `json:"overrides,omitempty"`
}

// claim is what one layer says about one path.
type claim struct {
	source
	path      []string
	value     any
	isDefault bool
	// cutBy is the later claim that replaced a map above this one.
	cutBy *claim
}

func (c claim) setting() Setting {
	return Setting{Key: Key(c.path), Value: c.value, File: c.File, Line: c.line(c.path)}
}

// Explain says where each value comes from, and each deleted one went, in the order of their keys.
func (c *Computed) Explain() []Origin {
	var claims []claim
	for i, layer := range slices.Concat(c.defaults, c.layers) {
		claims = append(claims, claim{source: layer.source(), value: layer.Values, isDefault: i < len(c.defaults)})
	}
	e := explanation{final: c.Values, origins: []Origin{}}
	e.descend(nil, claims, nil)
	return e.origins
}

type explanation struct {
	final   map[string]any
	origins []Origin
}

// explain covers one path. replaced are the plain values that a map above it took the place of.
func (e *explanation) explain(path []string, claims, replaced []claim) {
	value, present := At(e.final, path)
	if fields, _ := value.(map[string]any); len(fields) > 0 || fields != nil && slices.ContainsFunc(claims, hasFields) {
		e.descend(path, claims, replaced)
		return
	}
	origin := Origin{Key: Key(path), Value: value, Deleted: !present}
	if len(claims) > 0 {
		winner, losers := claims[len(claims)-1], claims[:len(claims)-1]
		switch {
		case winner.cutBy != nil:
			winner, losers = *winner.cutBy, claims
		case !present && (winner.value != nil || winner.isDefault && len(losers) == 0):
			return // of a disabled subchart, or a default that is null
		}
		origin.File, origin.Line = winner.File, winner.line(winner.path)
		for _, loser := range slices.Backward(slices.Concat(replaced, losers)) {
			origin.Overrides = append(origin.Overrides, loser.setting())
		}
		origin.ReplacesList = len(losers) > 0 && isList(value) && isList(losers[len(losers)-1].value)
	}
	e.origins = append(e.origins, origin)
}

func (e *explanation) descend(path []string, claims, replaced []claim) {
	children := map[string][]claim{}
	for i, c := range claims {
		fields, isMap := c.value.(map[string]any)
		if !isMap && c.value != nil {
			replaced = append(slices.Clip(replaced), c)
		}
		// Helm merges the layers before it looks at the defaults, so only a layer's map can be cut off.
		for j := i + 1; j < len(claims) && !c.isDefault && c.cutBy == nil; j++ {
			if _, isMap := claims[j].value.(map[string]any); !isMap {
				c.cutBy = &claims[j]
			}
		}
		for key, value := range fields {
			c.path, c.value = append(slices.Clip(path), key), value
			children[key] = append(children[key], c)
		}
	}
	final, _ := At(e.final, path)
	fields, _ := final.(map[string]any)
	for key := range fields {
		if _, claimed := children[key]; !claimed && key != "global" { // subcharts' globals are copies of the top's
			children[key] = nil
		}
	}
	for _, key := range slices.Sorted(maps.Keys(children)) {
		e.explain(append(slices.Clip(path), key), standingLast(children[key]), replaced)
	}
}

// standingLast moves the claims that were cut off before those that stand.
func standingLast(claims []claim) []claim {
	var cut, standing []claim
	for _, c := range claims {
		if c.cutBy != nil {
			cut = append(cut, c)
		} else {
			standing = append(standing, c)
		}
	}
	return append(cut, standing...)
}

func hasFields(c claim) bool {
	fields, _ := c.value.(map[string]any)
	return len(fields) > 0
}

func isList(value any) bool {
	_, is := value.([]any)
	return is
}
