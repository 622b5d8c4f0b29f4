package tools

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const setupEnvtest = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"

var envtestAssets = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	minor := kubernetesVersion[:strings.LastIndex(kubernetesVersion, ".")]
	return output(exec.Command("go", "run", setupEnvtest, "use", "--print", "path", minor+".x"))
})

func fromEnvtest(binary string) (string, error) {
	dir, err := envtestAssets()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, binary))
}

// fromKubernetesRelease gets what envtest's archives lack, unless it was put beside them.
// The download has the version of envtest's API server, which no component may be ahead of.
func fromKubernetesRelease(binary string) (string, error) {
	if path, err := fromEnvtest(binary); err == nil {
		return path, nil
	}
	apiServer, err := fromEnvtest("kube-apiserver")
	if err != nil {
		return "", err
	}
	printed, err := output(exec.Command(apiServer, "--version"))
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(printed, "Kubernetes ")
	return cached(binary+"="+version, binary, func(dir string) error {
		url := fmt.Sprintf("https://dl.k8s.io/release/%s/bin/%s/%s/%s", version, runtime.GOOS, runtime.GOARCH, binary)
		return download(url, filepath.Join(dir, "bin", binary))
	})
}

// download stores a program whose checksum is published beside it.
func download(url, path string) error {
	want, err := get(url + ".sha256")
	if err != nil {
		return err
	}
	program, err := get(url)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(string(want), fmt.Sprintf("%x", sha256.Sum256(program))) {
		return fmt.Errorf("%s does not match its checksum", url)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, program, 0o700)
}

func get(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func goInstall(program string) func(binary string) (string, error) {
	return func(binary string) (string, error) {
		return cached(program, binary, func(dir string) error {
			cmd := exec.Command("go", "install", program)
			cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"))
			_, err := output(cmd)
			return err
		})
	}
}
