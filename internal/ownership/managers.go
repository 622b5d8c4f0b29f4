package ownership

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kedge/internal/cluster"
)

// inheritedManager holds the fields that an object had before adoption and that no chart renders.
const inheritedManager = "before-kedge"

// role is what kind of writer a field manager is.
type role int

const (
	controller role = iota // anything not known to be one of the others
	applier                // another system that uses server-side apply
	person
	inherited
	kedge
)

// personalTools are the names, or their first words, under which people's tools write.
var personalTools = []string{
	"kubectl", "oc", "k9s", "curl", "dashboard", "kubernetes-dashboard", "headlamp", "lens", "openlens", "freelens",
	"node-fetch", // Lens and its forks
	"mozilla",    // a console in a browser
}

func roleOf(manager string, operation metav1.ManagedFieldsOperationType) role {
	name := strings.TrimSuffix(strings.ToLower(manager), ".exe")
	isTool := func(tool string) bool { return name == tool || strings.HasPrefix(name, tool+"-") }
	switch {
	case manager == cluster.Manager && operation == metav1.ManagedFieldsOperationApply:
		return kedge
	case manager == inheritedManager, manager == "before-first-apply":
		return inherited
	case isHelm(manager), slices.ContainsFunc(personalTools, isTool):
		return person
	case operation == metav1.ManagedFieldsOperationApply:
		return applier
	default:
		return controller
	}
}

// isHelm knows the client by its binary's name, which people often give a version: helm3, helm-v4.0.1.
func isHelm(manager string) bool {
	rest, found := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(manager), ".exe"), "helm")
	return found && strings.Trim(rest, "-_v0123456789.") == ""
}

// manager is one entry of an object's managedFields.
type manager struct {
	metav1.ManagedFieldsEntry
	role   role
	fields *fieldpath.Set
}

type managers []*manager

func readManagers(live *unstructured.Unstructured) managers {
	var all managers
	for _, entry := range live.GetManagedFields() {
		m := &manager{ManagedFieldsEntry: entry, role: roleOf(entry.Manager, entry.Operation), fields: fieldpath.NewSet()}
		if entry.Subresource != "" && entry.Subresource != "scale" {
			m.role = controller
		}
		if entry.FieldsV1 != nil {
			_ = m.fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // the server has validated it
		}
		all = append(all, m)
	}
	return all
}

// Company sums up who else writes an object.
type Company struct {
	// People says that a field is held by a person's tool or dates from before adoption.
	People bool
	// Appliers says that another system uses server-side apply on the object.
	Appliers bool
	// Controllers says that any other system writes it.
	Controllers bool
	// Names changes when a writer comes or goes.
	Names string
}

// CompanyOf is cheap enough to ask of every watch event.
func CompanyOf(live *unstructured.Unstructured) Company {
	var company Company
	entries, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	list, _ := entries.([]any)
	for _, item := range list {
		entry, _ := item.(map[string]any)
		if entry["subresource"] == "status" {
			continue
		}
		name, _ := entry["manager"].(string)
		operation, _ := entry["operation"].(string)
		role := roleOf(name, metav1.ManagedFieldsOperationType(operation))
		company.People = company.People || role == person || role == inherited
		company.Appliers = company.Appliers || role == applier
		company.Controllers = company.Controllers || role == controller
		company.Names += name + "/" + operation + " "
	}
	return company
}

// own returns kedge's entry, or nil.
func (all managers) own() *manager {
	for _, m := range all {
		if m.role == kedge {
			return m
		}
	}
	return nil
}

func (all managers) union() *fieldpath.Set {
	union := fieldpath.NewSet()
	for _, m := range all {
		union = union.Union(m.fields)
	}
	return union
}

// writerOf returns the other manager that holds a field: an applier if there is
// one, since it will insist, and otherwise the one that wrote last.
func (all managers) writerOf(path Path) *manager {
	var writer *manager
	for _, m := range all {
		switch {
		case m.role == kedge || !m.touches(path):
		case m.role == applier:
			return m
		case writer == nil || writer.Time.Before(m.Time):
			writer = m
		}
	}
	return writer
}

// byHand reports a person's tool, or the fields from before adoption.
func (m *manager) byHand() bool { return m.role == person || m.role == inherited }

// touches reports whether the manager holds the field or any below it.
func (m *manager) touches(path Path) bool {
	return m != nil && (m.fields.Has(path) || !below(m.fields, path).Empty())
}

// secretKeys returns the keys of a Secret that the manager wrote. The server
// moves what is applied as stringData to data, and not who holds it.
func (m *manager) secretKeys() *fieldpath.Set {
	return below(m.fields, secretData).Union(below(m.fields, fieldPath("stringData")))
}

func below(set *fieldpath.Set, path Path) *fieldpath.Set {
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}

// take removes a field and all below it from every manager, and returns what they held.
func (all managers) take(path Path) *fieldpath.Set {
	taken := fieldpath.NewSet(path)
	for _, m := range all {
		below(m.fields, path).Iterate(func(rest Path) { taken.Insert(slices.Concat(path, rest)) })
		m.fields = m.fields.RecursiveDifference(fieldpath.NewSet(path))
	}
	return taken
}

// with returns the entry of a manager, which is added if need be.
func (all *managers) with(name string, operation metav1.ManagedFieldsOperationType, apiVersion string) *manager {
	for _, m := range *all {
		if m.Manager == name && m.Operation == operation && m.Subresource == "" {
			return m
		}
	}
	m := &manager{
		Manager: name, Operation: operation, APIVersion: apiVersion, FieldsType: "FieldsV1", Time: new(metav1.Now()),
		role: roleOf(name, operation), fields: fieldpath.NewSet(),
	}
	*all = append(*all, m)
	return m
}

// entries encodes the managers that still hold something.
func (all managers) entries() []metav1.ManagedFieldsEntry {
	var entries []metav1.ManagedFieldsEntry
	for _, m := range all {
		if m.fields.Empty() {
			continue
		}
		encoded, _ := m.fields.ToJSON() // it holds JSON values only
		entry := m.ManagedFieldsEntry
		entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
		entries = append(entries, entry)
	}
	return entries
}
