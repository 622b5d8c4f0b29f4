// Package buildinfo tells which build of kedge is running.
package buildinfo

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// version is set by the linker; see the Makefile.
var version string

// Info describes the running binary.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Helm     string `json:"helm,omitempty"` // the version of the SDK that renders charts
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Version is the stamped version, or "dev" after a plain go build.
func Version() string { return cmp.Or(version, "dev") }

// Read joins the version with what the Go toolchain recorded.
func Read() Info {
	info := Info{Version: Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return info
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			info.Commit = setting.Value
		}
	}
	for _, module := range build.Deps {
		if module.Path == "helm.sh/helm/v4" {
			info.Helm = module.Version
		}
	}
	return info
}
