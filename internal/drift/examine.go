package drift

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/apply"
	"kedge/internal/ownership"
	"kedge/internal/watch"
)

// examination is a close look at one object, and its repair.
type examination struct {
	site     *Site
	owner    ownership.Owner
	round    Round
	object   apply.Object
	terms    ownership.Terms
	ranToEnd bool
	sight    sight
	uid      types.UID

	findings []found
	// written is the object's state after a repair, and refusal the reason why there was none.
	written watch.State
	refusal error
}

type found struct {
	Finding
	byPerson bool
}

// run returns an error only if a later try may go better.
func (e *examination) run(ctx context.Context) error {
	err := apply.UntilCurrent(func() error {
		e.findings, e.refusal = nil, nil
		live, err := e.site.Client.Read(ctx, e.object.Resource, e.object.ID.Namespace, e.object.ID.Name)
		switch {
		case err != nil:
			return err
		case live == nil || live.GetDeletionTimestamp() != nil:
			return e.deleted(ctx, live)
		default:
			return e.compare(ctx, live)
		}
	})
	if apierrors.IsInvalid(err) {
		return nil
	}
	return apply.Explain(e.object.ID, err, nil)
}

func (e *examination) deleted(ctx context.Context, terminating *unstructured.Unstructured) error {
	finding := e.whole(Deleted, "")
	switch {
	case e.ranToEnd:
		return nil
	case terminating != nil:
		finding.Written, finding.Detail = terminating.GetDeletionTimestamp().Time, "finalizers still hold it"
	case slices.Contains(e.terms.Contested, wholeObject):
		finding.Action, finding.Detail = Conflict, "it keeps being deleted"
	}
	if e.findings = []found{finding}; finding.Detail != "" {
		return nil
	}
	return e.repair(ctx, nil)
}

func (e *examination) compare(ctx context.Context, live *unstructured.Unstructured) error {
	if refusal := (ownership.Claim{Owner: e.owner, Live: live, Applied: true}).Refusal(); refusal != nil {
		if ownership.OwnerOf(live).ID != e.owner.ID { // else it was handed to another release of this environment
			finding := e.whole(Recreated, "")
			finding.Action, finding.Detail = Conflict, refusal.Error()
			e.findings = []found{finding}
		}
		return nil
	}
	judgement := ownership.Judge(e.object.Unstructured(), live, e.terms)
	if err := apply.Confirm(ctx, e.site.Client, e.object, judgement); err != nil {
		return err
	}
	if len(judgement.Differences) > 0 {
		if err := e.round.Mask(ctx); err != nil {
			return err
		}
	}
	creator, foreign := judgement.Creator()
	if foreign && creator != "" || e.uid != "" && e.uid != live.GetUID() {
		finding := e.whole(Recreated, creator)
		finding.Written, finding.byPerson = live.GetCreationTimestamp().Time, true // the deletion before it was counted
		e.findings = append(e.findings, finding)
	}
	for _, difference := range judgement.Differences {
		e.findings = append(e.findings, found{Describe(e.site.Masker, e.object.ID, difference), difference.ByPerson()})
	}
	if !foreign && !slices.ContainsFunc(e.findings, func(f found) bool { return f.Action == Reported }) {
		e.uid = live.GetUID()
		return nil
	}
	return e.repair(ctx, judgement)
}

// repair applies the stored object; a nil judgement stands for no live one.
func (e *examination) repair(ctx context.Context, judgement *ownership.Judgement) error {
	if !e.round.Repair {
		return nil
	}
	if judgement == nil || ownership.OwnerOf(judgement.Live) != e.owner {
		if err := e.round.Vouch(ctx); err != nil {
			e.findings = nil
			return err
		}
	}
	var live *unstructured.Unstructured
	var err error
	if judgement == nil {
		live, err = apply.Create(ctx, e.site.Client, e.object)
	} else {
		live, err = apply.Force(ctx, e.site.Client, e.object, judgement, ownership.WriteOptions{})
	}
	action := Failed
	if e.refusal = apply.Explain(e.object.ID, err, judgement); err == nil {
		action, e.written, e.uid = Reverted, e.site.Watches.Record(e.object.Resource, live), live.GetUID()
	}
	for i := range e.findings {
		if e.findings[i].Action == Reported {
			e.findings[i].Action = action
		}
	}
	return err
}

func (e *examination) whole(change Change, writer string) found {
	return found{Object: e.object.ID, Change: change, Writer: orUnknown(writer), Seen: time.Now(), Action: Reported}
}
