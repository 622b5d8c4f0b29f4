package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"kedge/internal/secrets"
	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

func manifestsOf(t *testing.T, content files, dir string) (*Package, error) {
	return must(NewStore(Options{})).Manifests(t.Context(), commit(t, gittest.New(t), content), dir, nil)
}

func TestManifestsAreWhatTheFolderHoldsAndRefersTo(t *testing.T) {
	content := files{
		"app/a.yaml": "a", "app/sub/b.json": "b", "app/README.md": "", "app/.sops.yaml": "", "app/release.yaml": "manifests: .",
		"app/k/kustomization.yaml": `
			resources: [../../base, c.yaml]
			patches: [{path: patch.yaml}, {patch: "kind: A"}]
			configMapGenerator: [{name: a, files: [key=data.txt], envs: [.env]}]
			transformers: [transformer.yaml]
			`,
		"app/k/transformer.yaml": "{apiVersion: builtin, kind: PatchTransformer, path: other.yaml}",
		"app/k/c.yaml":           "", "app/k/patch.yaml": "", "app/k/data.txt": "", "app/k/.env": "", "app/k/other.yaml": "", "app/k/unused.yaml": "",
		"base/kustomization.yml": "resources: [d.yaml]", "base/d.yaml": "",
	}
	pkg := must(manifestsOf(t, content, "app"))
	equal(t, strings.Join(pkg.Manifests, " "), "app/a.yaml app/k app/sub/b.json")
	equal(t, names(pkg), "app/a.yaml app/k/.env app/k/c.yaml app/k/data.txt app/k/kustomization.yaml app/k/other.yaml "+
		"app/k/patch.yaml app/k/transformer.yaml app/sub/b.json base/d.yaml base/kustomization.yml")

	moved := files{}
	for name, text := range content {
		moved[strings.Replace(name, "app/", "moved/", 1)] = text
	}
	equal(t, must(manifestsOf(t, moved, "moved")).Digest, pkg.Digest)
	moved["base/d.yaml"] = "changed"
	equal(t, must(manifestsOf(t, moved, "moved")).Digest == pkg.Digest, false)
	equal(t, names(must(manifestsOf(t, content, "app/a.yaml"))), "app/a.yaml")
}

func TestKustomizationsStayInTheRepository(t *testing.T) {
	for kustomization, want := range map[string]string{
		"\nresources: [https://example.invalid/a.yaml]":      "app/kustomization.yaml:2: a remote resource",
		"bases: [git@example.invalid:org/repo]":              "a remote resource",
		"patches: [{path: https://example.invalid/a.yaml}]":  "a remote resource",
		"resources: [../../a.yaml]":                          "outside the repository",
		"configMapGenerator: [{name: a, files: [/a.txt]}]":   "outside the repository",
		"resources: [missing.yaml]":                          "missing.yaml is not in the repository",
		"helmCharts: [{name: a}]":                            "would run helm",
		"generators: [exec.yaml]":                            "app/exec.yaml:1: example.com/v1 is an external plugin",
		"transformers:\n- |\n  apiVersion: example.com/v1\n": "an external plugin",
	} {
		_, err := manifestsOf(t, files{"app/kustomization.yaml": kustomization, "app/exec.yaml": "apiVersion: example.com/v1"}, "app")
		failsWith(t, err, want, false)
	}
	_, err := manifestsOf(t, files{"app/README.md": "empty"}, "app")
	failsWith(t, err, "app: the folder has no YAML or JSON file", false)
}

func TestEncryptedManifests(t *testing.T) {
	key, other := must(age.GenerateHybridIdentity()), must(age.GenerateHybridIdentity())
	keyring := must(secrets.NewKeyring(secrets.Options{AgeKeys: key.String()}))
	repo := gittest.New(t)
	sops := func(args ...string) {
		cmd := exec.Command(tools.Must(t, "sops"), append(args, filepath.Join("app", "secret.yaml"))...)
		cmd.Dir, cmd.Env = repo.Dir, append(os.Environ(), "SOPS_AGE_KEY="+key.String())
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	load := func() *Package {
		return must(must(NewStore(Options{})).Manifests(t.Context(), commit(t, repo, nil), "app", func(name string, data []byte) ([]byte, error) {
			return must(keyring.Decrypt(t.Context(), name, data)).Plain, nil
		}))
	}
	rules := "creation_rules:\n- encrypted_regex: ^stringData$\n  age: " + key.Recipient().String()
	repo.Write(files{".sops.yaml": rules, "app/secret.yaml": "kind: Secret\nstringData: {a: hunter2}\n---\nkind: Secret\nstringData: {a: b}\n"})
	sops("encrypt", "--in-place")
	first := load()
	equal(t, strings.Contains(string(first.Files[0].Data), "hunter2"), true)

	repo.Write(files{".sops.yaml": rules + "," + other.Recipient().String()})
	sops("updatekeys", "--yes")
	equal(t, load().Digest, first.Digest)
}
