package gitsource_test

import (
	"fmt"
	"testing"

	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

// BenchmarkLongHistory has 1,000 releases and 20,000 commits.
func BenchmarkLongHistory(b *testing.B) {
	repo := gittest.New(b)
	importHistory(b, repo, 1000, 20_000)
	repo.Git("pull", "--quiet")
	cached := gitsource.Options{URL: repo.URL, CacheDir: b.TempDir()}
	cold := func(name string, options gitsource.Options, work func(*gitsource.Snapshot)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				source := must(gitsource.Open(options))
				work(fetch(b, source))
				check(source.Close())
			}
		})
	}
	cold("clone", gitsource.Options{URL: repo.URL}, func(*gitsource.Snapshot) {})
	source := open(b, cached)
	first := must(fetch(b, source).At("HEAD~19999")).Commit().Hash
	check(source.Close())
	cold("restart", cached, func(*gitsource.Snapshot) {})
	cold("read all", cached, func(s *gitsource.Snapshot) { readAll(s, "") })
	cold("read all on disk", gitsource.Options{URL: repo.Dir, Uncommitted: true}, func(s *gitsource.Snapshot) { readAll(s, "") })
	cold("whole log", gitsource.Options{URL: repo.Dir}, func(s *gitsource.Snapshot) { logOf(s, "environments/prod/app500", "charts/app") })
	cold("oldest pin", gitsource.Options{URL: repo.Dir}, func(s *gitsource.Snapshot) { must(s.Contains(first)) })

	source = open(b, cached)
	b.Run("idle poll", func(b *testing.B) {
		for b.Loop() {
			fetch(b, source)
		}
	})
	b.Run("one commit", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			b.StopTimer()
			repo.Push("Change", files{"environments/prod/app1/version.yaml": fmt.Sprintf("tag: w%d\n", n)})
			b.StartTimer()
			must(fetch(b, source).ReadFile("environments/prod/app1/version.yaml"))
		}
	})
}
