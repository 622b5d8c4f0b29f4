// Package trailer names the commit trailers that kedge acts on, and reads which releases they are for.
package trailer

import (
	"slices"
	"strings"

	"kedge/internal/gitsource"
)

// The value of each is a list of ENV or ENV/RELEASE, with commas or spaces between.
const (
	// Rollback marks a rollback, which passes a closed sync window.
	Rollback = "Kedge-Rollback"
	// ConfirmDelete releases the deletion brake.
	ConfirmDelete = "Kedge-Confirm-Delete"
)

// Folders are releases of one environment. The empty name stands for all of them.
type Folders []string

// Read returns what a commit's trailers of one key name in an environment, or nil if that is nothing.
func Read(commit gitsource.Commit, key, environment string) Folders {
	var folders Folders
	for target := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(commit.Trailers(key), " "), ",", " ")) {
		if name, folder, _ := strings.Cut(strings.TrimSuffix(target, "/"), "/"); name == environment {
			folders = append(folders, folder)
		}
	}
	return folders
}

// Cover reports whether the release in a folder is among them.
func (f Folders) Cover(folder string) bool {
	return slices.Contains(f, "") || slices.Contains(f, folder)
}
