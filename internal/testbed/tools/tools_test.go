package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestDownloadChecksTheSum(t *testing.T) {
	sum := fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte("program")))
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"good": {Data: []byte("program")}, "good.sha256": {Data: sum},
		"cut": {Data: []byte("prog")}, "cut.sha256": {Data: sum},
	}))
	defer server.Close()
	for name, want := range map[string]bool{"good": true, "cut": false, "missing": false} {
		path := filepath.Join(t.TempDir(), "bin", name)
		err := download(server.URL+"/"+name, path)
		if _, statErr := os.Stat(path); (err == nil) != want || (statErr == nil) != want {
			t.Errorf("%s: download: %v, file: %v", name, err, statErr)
		}
	}
}

func TestOnlyAFinishedInstallIsReused(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	installs := 0
	for _, failure := range []error{errors.New("cut off"), nil, nil} {
		_, err := cached("program=1", "program", func(dir string) error {
			installs++
			return errors.Join(os.Mkdir(dir, 0o750), failure)
		})
		if !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	}
	if installs != 2 {
		t.Errorf("installed %d times, want 2", installs)
	}
}
