package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	gosync "sync"

	"kedge/internal/cluster"
	"kedge/internal/mask"
	"kedge/internal/revision"
)

// recentRevisions is how many revisions stay masked even if the history has dropped them, since their values may still be live.
const recentRevisions = 4

// masked holds the numbers of the revisions whose secrets the masker knows. A unit's parallel requests share it.
type masked struct {
	mutex   gosync.Mutex
	numbers map[int]bool
}

// maskStored hides the secrets of a revision, which needs no key.
func (u *unit) maskStored(r revision.Revision, content *revision.Content) {
	masker := u.engine.Inputs.Masker
	masker.Names(u.engine.Environment, r.Folder, r.Name, r.Namespace, r.ChartName)
	masker.Set(u.maskOwner(r.Number), content.Secrets())
	u.masked.mutex.Lock()
	defer u.masked.mutex.Unlock()
	if u.masked.numbers == nil {
		u.masked.numbers = map[int]bool{}
	}
	u.masked.numbers[r.Number] = true
}

// maskHistory hides the secrets of all revisions. It must come before a live value
// is shown, for a helm rollback or a kubectl rollout undo brings old ones back.
func (u *unit) maskHistory(ctx context.Context) error {
	u.masked.mutex.Lock()
	unmasked := slices.DeleteFunc(slices.Clone(u.history), func(r revision.Revision) bool { return u.masked.numbers[r.Number] })
	u.masked.mutex.Unlock()
	for _, r := range unmasked {
		content, err := u.engine.store.Load(ctx, r)
		if cluster.IsTransient(err) {
			return err
		} else if err == nil { // else it is gone or damaged
			u.maskStored(r, content)
		}
	}
	return nil
}

// unmaskDeleted forgets the secrets of the revisions that are neither in the history nor recent.
func (u *unit) unmaskDeleted() {
	u.unmask(func(number int) bool {
		return u.history.Numbered(number).Number == 0 && number <= u.history.Latest().Number-recentRevisions
	})
}

func (u *unit) unmask(chosen func(number int) bool) {
	u.masked.mutex.Lock()
	defer u.masked.mutex.Unlock()
	for number := range u.masked.numbers {
		if chosen(number) {
			u.engine.Inputs.Masker.Set(u.maskOwner(number), nil)
			delete(u.masked.numbers, number)
		}
	}
}

func (u *unit) maskOwner(number int) string {
	return fmt.Sprintf("revision %s %s %d", u.engine.ID, u.key, number)
}

// maskLog hides, in a container's log, the decrypted values and what the revision's Secrets hold, such as generated passwords.
func (p *plan) maskLog(log string) string {
	var values []string
	for _, object := range slices.Concat(p.unit.guard.Objects(), p.objects) {
		if object.ID.GroupKind() == cluster.Secrets.GroupKind() {
			values = slices.AppendSeq(values, maps.Values(dataOf(object.Unstructured())))
		}
	}
	secrets := mask.New()
	secrets.Set("secrets", values)
	return secrets.Text(p.unit.engine.Inputs.Masker.Text(log))
}
