package promote

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
	"kedge/internal/layout"
	"kedge/internal/trailer"
)

const (
	rollbackSubject = "Roll back "
	maxLine         = 300
	gitRevert       = "This reverts commit "
)

func promotionCommit(request Promotion, repo environment.Repository, releases []Moved, files changes) *gitwrite.Change {
	what := fmt.Sprintf("%d releases", len(releases))
	if len(releases) == 1 {
		what = releases[0].Release
	}
	return &gitwrite.Change{
		Files:    files,
		Subject:  fmt.Sprintf("Promote %s from %s to %s", what, request.From, request.To),
		Body:     moveLines(request.To, releases),
		Trailers: []string{fmt.Sprintf("Kedge-Promote: %s %s", request.From, request.To)},
		Topic:    topic(repo, "promote", append([]string{request.From, request.To}, request.Releases...)...),
	}
}

// rollbackCommit names the restored commit in its subject, the one line that every kind of merge keeps.
func rollbackCommit(now *state, to string, moves []Move, files changes) *gitwrite.Change {
	return &gitwrite.Change{
		Files:    files,
		Subject:  fmt.Sprintf("%s%s to %s", rollbackSubject, now.target, short(to)),
		Body:     moveLines(now.target.Environment, []Moved{{Release: now.target.Release, Moves: moves}}),
		Trailers: []string{trailer.Rollback + ": " + now.target.String()},
		Topic:    topic(now.repo, "rollback", now.target.Environment, now.target.Release),
	}
}

// rollbackPattern finds a rollback's subject: whether it is quoted by a revert, the environment, the folder and the commit.
var rollbackPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Revert ")?` + rollbackSubject + `([^/\n]+)/([^/\n]+?) to ([0-9a-f]{12})\b`)
})

// restoredCommit returns the commit that a message says the release was rolled back to, or "".
func restoredCommit(commit gitsource.Commit, target environment.Target) string {
	for _, found := range rollbackPattern().FindAllStringSubmatch(commit.Message, -1) {
		if found[2] == target.Environment && found[3] == target.Release {
			if found[1] != "" {
				return ""
			}
			return found[4]
		}
	}
	return ""
}

// undone returns the releases of an environment for which a commit that changed
// them is a rollback: by kedge, by trailer or by git revert.
func undone(commit gitsource.Commit, env string) trailer.Folders {
	if strings.Contains(commit.Message, gitRevert) {
		return trailer.Folders{""}
	}
	folders := trailer.Read(commit, trailer.Rollback, env)
	for _, found := range rollbackPattern().FindAllStringSubmatch(commit.Message, -1) {
		if found[2] == env {
			folders = append(folders, found[3])
		}
	}
	return folders
}

func hasRollbackTrailer(commit gitsource.Commit, target environment.Target) bool {
	return trailer.Read(commit, trailer.Rollback, target.Environment).Cover(target.Release)
}

func moveLines(env string, releases []Moved) (lines []string) {
	for _, moved := range releases {
		lines = append(lines, env+"/"+moved.Release)
		for _, move := range moved.Moves {
			lines = append(lines, "  "+layout.Line(move.String(), maxLine))
		}
	}
	return lines
}

// topic makes a branch's name of the words. The hash keeps apart what the words alone wouldn't.
func topic(repo environment.Repository, verb string, words ...string) string {
	readable := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.Join(words, "-"))
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", repo.Root, words))
	return fmt.Sprintf("kedge/%s-%.60s-%x", verb, readable, sum[:3])
}

func short(commit string) string { return commit[:min(len(commit), 12)] }

// list joins the first few names.
func list(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
