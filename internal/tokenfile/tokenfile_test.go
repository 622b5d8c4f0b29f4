package tokenfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestATokenIsTheSameHoweverItWasSaved(t *testing.T) {
	for tool, content := range map[string]string{
		"printf":     "a b",
		"echo":       "a b\n",
		"Notepad":    "\ufeffa b\r\n",
		"PowerShell": "\xff\xfea\x00 \x00b\x00\r\x00\n\x00",
	} {
		name := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(name); got != "a b" || err != nil {
			t.Errorf("%s: got %q, %v", tool, got, err)
		}
	}
}
