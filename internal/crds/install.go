package crds

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
)

// Defined returns the resources that the definitions among some objects serve.
func Defined(objects []manifest.Object) []cluster.Resource {
	var resources []cluster.Resource
	for _, object := range objects {
		if object.ID.GroupKind() == cluster.Definitions.GroupKind() {
			resources = append(resources, cluster.DefinedBy(object.Unstructured())...)
		}
	}
	return resources
}

// Step is what to do about one shipped definition.
type Step struct {
	// Object is the copy to apply, unless the step is skipped or the copy is in place.
	Object *apply.Object
	// Judgement is nil for a definition that doesn't exist yet.
	Judgement *ownership.Judgement
	// Skipped says why a copy that differs from the live one isn't applied.
	Skipped string
}

// Plan looks at the live definition and decides.
func Plan(ctx context.Context, client *cluster.Client, shipped apply.Object, source Source) (Step, error) {
	digest := digestOf(shipped.JSON)
	live, err := client.Read(ctx, shipped.Resource.Metadata(), shipped.ID.Namespace, shipped.ID.Name)
	if err != nil || live != nil && slices.Contains(copiesOf(live), digest) {
		return Step{}, err // it is in place, or a later copy has replaced it
	}
	var step Step
	var earlier []string
	desired := shipped.Unstructured()
	if live != nil {
		if live, err = client.Read(ctx, shipped.Resource, shipped.ID.Namespace, shipped.ID.Name); err != nil {
			return step, err
		}
	}
	if live != nil {
		if owner := ownership.OwnerOf(live).Release; owner.Name != "" && live.GetLabels()[ownership.KeptLabel] == "" {
			return Step{Skipped: "release " + owner.String() + " renders it"}, nil
		}
		if !isNewer(desired, live, source) {
			return Step{Skipped: "the copy in the cluster is not known to be older"}, nil
		}
		earlier = copiesOf(live)
	}
	stamp(desired, source, earlier, digest)
	if live != nil {
		step.Judgement = ownership.Judge(desired, live, ownership.Terms{})
		if conflicts := step.Judgement.Conflicts(); len(conflicts) > 0 {
			return Step{Skipped: conflicts[0].Reason}, nil
		}
	}
	shipped.Object, err = manifest.FromUnstructured(desired, shipped.Source)
	step.Object = &shipped
	return step, err
}

// Install applies the shipped definitions that are new or newer. It tells skipped of those that it leaves.
func Install(ctx context.Context, client *cluster.Client, shipped []apply.Object, source Source, skipped func(id manifest.ID, reason string)) error {
	var group errgroup.Group
	group.SetLimit(2) // a definition can be megabytes
	for _, object := range shipped {
		group.Go(func() error {
			return apply.Explain(object.ID, apply.UntilCurrent(func() error {
				step, err := Plan(ctx, client, object, source)
				switch {
				case step.Skipped != "":
					skipped(object.ID, step.Skipped)
				case err != nil || step.Object == nil:
				case step.Judgement == nil:
					_, err = apply.Create(ctx, client, *step.Object)
				default:
					_, err = apply.Force(ctx, client, *step.Object, step.Judgement, ownership.WriteOptions{KeepAdded: true})
				}
				return err
			}), nil)
		})
	}
	return group.Wait()
}

// Await returns once the API server serves the resources.
func Await(ctx context.Context, client *cluster.Client, resources []cluster.Resource) error {
	var missing cluster.Resource
	since := time.Time{}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		catalog, err := client.CatalogSince(ctx, since)
		if since = time.Now(); err != nil {
			return false, err
		}
		return !slices.ContainsFunc(resources, func(each cluster.Resource) bool {
			_, served := catalog.Resource(each.GroupVersionKind)
			missing = each
			return !served
		}), nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return failure.New(failure.API, "the CRD %s.%s was not established%s", missing.Plural, missing.Group, objection(ctx, client, missing)).Retry()
	}
	return err
}

func objection(ctx context.Context, client *cluster.Client, resource cluster.Resource) string {
	live, _ := client.Read(ctx, cluster.Definitions, "", resource.Plural+"."+resource.Group)
	if live == nil {
		return ""
	}
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "NamesAccepted" && condition["status"] == "False" {
			return fmt.Sprint(": ", condition["message"])
		}
	}
	return ""
}
