package cli

import (
	"cmp"
	"context"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/revision"
	"kedge/internal/state"
)

// deployed is a target as the cluster knows it.
type deployed struct {
	target environment.Target
	client *cluster.Client
	store  *state.Store
	record *state.StatusRecord
	// env has only a name and an id if the repository can't tell more.
	env *environment.Environment
}

// withDeployed calls use once, or for each environment if the target is zero.
func (f *recordFlags) withDeployed(ctx context.Context, a *app, target environment.Target, use func(*deployed) error) error {
	repo, done := f.tryRepository(ctx, a, withEdits)
	defer done()
	stores, err := f.stores(ctx, repo, target.Environment)
	if err != nil {
		return err
	}
	for _, store := range stores {
		d := &deployed{target: target, store: store}
		if err := f.read(ctx, a, repo, d); err != nil {
			return err
		}
		if err := use(d); err != nil {
			return err
		}
	}
	return nil
}

func (f *recordFlags) read(ctx context.Context, a *app, repo *environment.Repository, d *deployed) (err error) {
	if d.record, err = d.store.Status(ctx); err != nil {
		return err
	}
	d.target.Environment = cmp.Or(d.target.Environment, d.record.Environment)
	if d.client, err = f.kube.client(); err != nil {
		return err
	}
	d.env = &environment.Environment{Name: d.target.Environment, ID: d.store.ID()}
	if repo != nil {
		env, err := environment.NewLoader().Load(*repo, d.target.Environment, cmp.Or(f.cluster, d.record.Cluster))
		if err != nil {
			a.warn("going by the cluster alone, since the environment can't be read: %v", err)
		} else if env.ID == d.env.ID {
			d.env = env
		}
	}
	return nil
}

// folders names the releases of the environment: as Git does, or else as the last sync did.
func (d *deployed) folders() map[revision.Key]string {
	folders := map[revision.Key]string{}
	for _, status := range d.record.Releases {
		folders[revision.Key{Namespace: status.Namespace, Name: status.Name}] = status.Release
	}
	for _, release := range d.env.Releases {
		if release.Err == nil {
			folders[revision.Key{Namespace: release.Namespace, Name: release.Name}] = release.Folder
		}
	}
	return folders
}

// histories returns the target's revisions by folder. A single release without any is an error.
func (d *deployed) histories(ctx context.Context) (map[string]revision.History, error) {
	store, folders := revision.NewStore(d.client), d.folders()
	var namespaces []string
	for key, folder := range folders {
		if namespaces = append(namespaces, key.Namespace); folder != d.target.Release || key.Namespace == "" {
			continue
		}
		if history, err := store.History(ctx, key); err != nil || history.Latest().Owner == d.env.ID || history.Latest().Disowned {
			return map[string]revision.History{folder: history}, err
		}
	}
	revisions, err := store.List(ctx, d.env.ID, namespaces...)
	histories := map[string]revision.History{}
	for key, history := range revision.Group(revisions) {
		if folder := cmp.Or(folders[key], history.LatestByKedge().Folder, key.Name); d.target.Release == "" || folder == d.target.Release {
			histories[folder] = append(histories[folder], history...)
		}
	}
	if err == nil && len(histories) == 0 && d.target.Release != "" {
		problem := failure.New("", "%s has no revision in this cluster", d.target)
		if _, unknown := d.env.Release(d.target.Release); unknown != nil && len(d.env.Releases) > 0 {
			return nil, unknown
		}
		return nil, problem.WithHint("kedge status %s lists the releases", d.target.Environment)
	}
	return histories, err
}
