package apply

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"kedge/internal/cluster"
	"kedge/internal/ownership"
)

// Create applies an object that must not exist yet; if it does, the answer is a conflict.
func Create(ctx context.Context, client *cluster.Client, object Object) (*unstructured.Unstructured, error) {
	body := object.Unstructured()
	if object.ID.Name == "" {
		return client.Generate(ctx, object.Resource, object.ID.Namespace, body.Object)
	}
	// The server ignores the version when it creates, and no object that exists has this one.
	body.SetResourceVersion("1")
	return send(ctx, client, object, body, cluster.WriteOptions{})
}

// Update applies an object, without force, over the one with this UID.
func Update(ctx context.Context, client *cluster.Client, object Object, uid types.UID) (*unstructured.Unstructured, error) {
	body := object.Unstructured()
	body.SetUID(uid)
	return send(ctx, client, object, body, cluster.WriteOptions{})
}

// Force applies an object as the rule allows. If the live object has changed
// since it was judged, the answer is a conflict.
func Force(ctx context.Context, client *cluster.Client, object Object, judgement *ownership.Judgement, options ownership.WriteOptions) (*unstructured.Unstructured, error) {
	version := judgement.Live.GetResourceVersion()
	attempt := func() (*unstructured.Unstructured, error) {
		write := judgement.Write(options)
		if write.Managers != nil {
			patched, err := client.PatchMetadata(ctx, object.Resource.Metadata(), object.ID,
				cluster.MetadataPatch{ResourceVersion: version, ManagedFields: write.Managers})
			if err != nil {
				return nil, err
			}
			version = patched.GetResourceVersion()
		}
		write.Object.SetResourceVersion(version)
		return send(ctx, client, object, write.Object, cluster.WriteOptions{Force: true})
	}
	live, err := attempt()
	if options.Clear = forbiddenFields(err); len(options.Clear) > 0 {
		return attempt()
	}
	return live, err
}

// forbiddenFields returns the fields that may not be set beside others, such as
// the rollingUpdate that the server filled in before a Deployment turned to Recreate.
func forbiddenFields(err error) []string {
	var fields []string
	for _, cause := range cluster.Causes(err) {
		if apierrors.IsInvalid(err) && !isImmutable(cause) && !strings.Contains(cause.Field, "[") {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

func send(ctx context.Context, client *cluster.Client, object Object, body *unstructured.Unstructured, options cluster.WriteOptions) (*unstructured.Unstructured, error) {
	live, err := client.Apply(ctx, object.Resource, object.ID, body.Object, options)
	// A create drops a null that the custom resource's schema doesn't allow; an apply is refused for it.
	if err != nil && IsCustom(object.ID.Group) && strings.Contains(err.Error(), `"null"`) {
		return client.Apply(ctx, object.Resource, object.ID, dropNulls(body.Object, ""), options)
	}
	return live, err
}

// UntilCurrent repeats a read followed by a write for as long as another write comes between them.
func UntilCurrent(attempt func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Duration: retry.DefaultRetry.Duration, Factor: 1.5, Jitter: 1, Steps: 10}, attempt)
}

// Confirm drops the differences that are only the work of defaults and
// admission, by asking the server what it would make of undoing them.
func Confirm(ctx context.Context, client *cluster.Client, object Object, judgement *ownership.Judgement) error {
	if len(judgement.Differences) == 0 {
		return nil
	}
	undone, err := client.Update(ctx, object.Resource, object.ID, judgement.Undone().Object, cluster.WriteOptions{DryRun: true})
	switch {
	case err == nil:
		judgement.Confirm(undone)
	case apierrors.IsConflict(err) || ctx.Err() != nil:
		return err
	default: // the user may only read, or the change can't be undone
		judgement.TrustManagers()
	}
	return nil
}

// Predict returns what the live object would become, by a dry run. A nil judgement stands for no live object.
func Predict(ctx context.Context, client *cluster.Client, object Object, judgement *ownership.Judgement, options ownership.WriteOptions) (*unstructured.Unstructured, error) {
	dryRun := cluster.WriteOptions{Force: true, DryRun: true}
	if judgement == nil {
		return send(ctx, client, object, object.Unstructured(), dryRun)
	}
	// A dry run can't move fields between managers first, so where that is needed it sends the outcome whole.
	wanted := judgement.Wanted(options)
	if write := judgement.Write(options); write.Managers == nil {
		predicted, err := send(ctx, client, object, write.Object, dryRun)
		if options.Clear = forbiddenFields(err); judgement.Write(options).Managers == nil {
			return predicted, err
		}
		for _, field := range options.Clear {
			unstructured.RemoveNestedField(wanted.Object, strings.Split(field, ".")...)
		}
	}
	return client.Update(ctx, object.Resource, object.ID, wanted.Object, cluster.WriteOptions{DryRun: true})
}
