package ownership

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"kedge/internal/cluster"
)

// Difference is a field in which a live object departs from the desired one.
type Difference struct {
	Path  Path
	Field string
	// Desired is nil for an added field, and Live for a removed one.
	Desired, Live any
	Verdict
	// writer is nil if no other manager holds the field.
	writer *manager
	// stillOwn says that kedge holds the field, so that the likely cause is a default or an admission webhook.
	stillOwn bool
	// inForeignItem marks a field inside a list item that a controller or a webhook put there.
	inForeignItem bool
}

// comparison finds differences by walking the objects beside their managedFields,
// which tell how each list is keyed, so that no schema is needed.
type comparison struct {
	managers managers
	own      *manager
	found    []Difference
}

func compare(desired, live map[string]any, all managers) []Difference {
	c := comparison{managers: all, own: all.own()}
	c.rendered(nil, desired, live, all.union())
	// A field of kedge's own that isn't desired was dropped by the chart, or left by a repair
	// that was cut short. It comes first, for it wasn't added by whoever applied it too.
	if c.own != nil {
		c.added(nil, desired, live, c.own, c.own.fields)
	}
	for _, m := range all {
		if m.byHand() {
			c.added(nil, desired, live, m, m.fields)
		}
		if m.role != kedge && desired["kind"] == cluster.Secrets.Kind && (m.byHand() || rendersKeys(desired)) {
			c.added(secretData, desired["data"], live["data"], m, m.secretKeys())
		}
	}
	return c.found
}

// rendersKeys reports a Secret with data of the chart's. One without, like a token, is there for a controller to fill.
func rendersKeys(secret map[string]any) bool {
	return !isEmpty(secret["data"]) && secret["type"] != string(corev1.SecretTypeServiceAccountToken)
}

// Fields that say nothing about what runs, or that are no drift by rule.
var exempt = []Path{
	fieldPath("apiVersion"),
	fieldPath("status"),
	fieldPath("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"),
	fieldPath("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"),
}

func (c *comparison) rendered(path Path, desired, live any, managed *fieldpath.Set) {
	if desired == nil || slices.ContainsFunc(exempt, path.Equals) {
		return
	}
	fields, isMap := desired.(map[string]any)
	items, isList := desired.([]any)
	_, liveIsMap := live.(map[string]any)
	_, liveIsList := live.([]any)
	writtenWhole := len(path) > 0 && managed.Empty() && (isList || c.heldWhole(path))
	switch {
	case isMap && (liveIsMap && !writtenWhole || live == nil && holdsKeys(path)):
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			element := fieldpath.PathElement{FieldName: &name}
			liveField, _ := child(live, element)
			c.rendered(extend(path, element), fields[name], liveField, managed.WithPrefix(element))
		}
	case isList && liveIsList && !writtenWhole:
		for _, item := range items {
			element, _ := elementFor(item, managed)
			if c.repeated(extend(path, element), item, live.([]any)) {
				continue
			}
			liveItem, _ := child(live, element)
			c.rendered(extend(path, element), item, liveItem, managed.WithPrefix(element))
		}
	default:
		c.leaf(path, desired, live)
	}
}

// repeated finds a second item that a person gave a rendered one's key, such as a variable that overrides it.
func (c *comparison) repeated(path Path, desired any, live []any) bool {
	writer, key := c.managers.writerOf(path), path[len(path)-1]
	if writer == nil || writer.role != person {
		return false
	}
	later := live[indexOf(live, key)+1:]
	at := indexOf(later, key)
	if at >= 0 {
		c.found = append(c.found, Difference{Path: path, Field: describe(path), Desired: desired, Live: later[at], writer: writer})
	}
	return at >= 0
}

func (c *comparison) heldWhole(path Path) bool {
	return slices.ContainsFunc(c.managers, func(m *manager) bool { return m.fields.Has(path) })
}

func (c *comparison) leaf(path Path, desired, live any) {
	stillOwn := c.own.touches(path)
	// An empty map that the server didn't keep is still kedge's; one that was removed is not.
	_, isMap := desired.(map[string]any)
	unkept := live == nil && isEmpty(desired) && (!isMap || stillOwn || c.own == nil)
	if equal(desired, live) || unkept || stillOwn && storedAs(desired, live, path) {
		return
	}
	c.found = append(c.found, Difference{
		Path: path, Field: describe(path), Desired: desired, Live: live, stillOwn: stillOwn, writer: c.writerOf(path, live),
	})
}

func (c *comparison) writerOf(path Path, live any) *manager {
	if live == nil {
		return nil
	}
	return c.managers.writerOf(path)
}

// added finds the fields that m holds and that aren't desired, each as high up as it can be removed whole.
func (c *comparison) added(path Path, desired, live any, m *manager, held *fieldpath.Set) {
	for _, element := range elements(held) {
		here, heldBelow := extend(path, element), held.WithPrefix(element)
		liveField, exists := child(live, element)
		desiredField, isDesired := child(desired, element)
		whole := held.Members.Has(element)
		switch {
		case !exists || slices.ContainsFunc(exempt, here.Equals) || c.has(here):
		case isDesired:
			c.added(here, desiredField, liveField, m, heldBelow)
		case element.FieldName == nil:
			c.add(here, liveField, m, !whole)
		case whole && !holdsKeys(here) && !c.sharedBelow(here, m) && (!heldBelow.Empty() || !c.heldBelow(here)):
			c.add(here, liveField, m, false)
		default:
			c.added(here, nil, liveField, m, heldBelow)
		}
	}
}

func (c *comparison) add(path Path, live any, m *manager, inForeignItem bool) {
	// A controller that holds the same value wants it there too.
	if slices.ContainsFunc(c.managers, func(other *manager) bool { return other != m && other.role == applier && other.fields.Has(path) }) {
		return
	}
	d := Difference{Path: path, Field: describe(path), Live: live, inForeignItem: inForeignItem, stillOwn: m.role == kedge}
	if m.role != kedge {
		d.writer = m
	}
	c.found = append(c.found, d)
}

func (c *comparison) has(path Path) bool {
	return slices.ContainsFunc(c.found, func(d Difference) bool { return d.Path.Equals(path) })
}

func (c *comparison) heldBelow(path Path) bool { return c.sharedBelow(path, nil) }

// sharedBelow reports whether removing the field would take more with it than m wrote.
func (c *comparison) sharedBelow(path Path, m *manager) bool {
	return slices.ContainsFunc(exempt, func(kept Path) bool { return hasPrefix(kept, path) }) ||
		slices.ContainsFunc(c.managers, func(other *manager) bool { return other != m && !below(other.fields, path).Empty() })
}

// holdsKeys reports a map or set whose entries are judged one by one, even when all of it is new or gone.
func holdsKeys(path Path) bool {
	name := path[len(path)-1].FieldName
	return name != nil && slices.Contains([]string{"labels", "annotations", "finalizers", "data", "binaryData"}, *name)
}

func equal(a, b any) bool {
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}

// isEmpty reports a value that holds no scalar, which the server doesn't keep.
func isEmpty(field any) bool {
	switch typed := field.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(typed)), func(each any) bool { return !isEmpty(each) })
	case []any:
		return len(typed) == 0
	default:
		return field == nil
	}
}

// storedAs reports whether live is what the server makes of desired: with
// defaults filled in, zero values left out and quantities in canonical form.
func storedAs(desired, live any, path Path) bool {
	switch typed := desired.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for name, field := range typed {
			if !storedAs(field, liveFields[name], path) {
				return false
			}
		}
		return true
	case []any:
		liveItems, _ := live.([]any)
		return slices.EqualFunc(typed, liveItems, func(a, b any) bool { return storedAs(a, b, path) })
	case nil:
		return true
	}
	if live == nil {
		return desired == "" || desired == false || desired == int64(0)
	}
	a, aIsQuantity := quantity(desired)
	b, bIsQuantity := quantity(live)
	return equal(desired, live) || aIsQuantity && bIsQuantity && a.Cmp(b) == 0 && !path[0].Equals(fieldPath("data")[0])
}

func quantity(field any) (resource.Quantity, bool) {
	text, isText := field.(string)
	if !isText {
		text = value.ToString(value.NewValueInterface(field))
	}
	parsed, err := resource.ParseQuantity(text)
	return parsed, err == nil
}
