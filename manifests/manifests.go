// Package manifests embeds the kustomizations beside it, so that kedge install
// and kubectl apply -k give the same objects.
package manifests

import "embed"

// Parts holds the folder parts, of which every variant is made.
//
//go:embed parts
var Parts embed.FS
