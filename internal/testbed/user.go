package testbed

import (
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const adminGroup = "system:masters"

// User is an identity in a Cluster, with a home folder of its own.
type User struct {
	Name       string
	Home       string
	Kubeconfig string
	Config     *rest.Config // without a rate limit

	auditLog   string
	auditStart int64
}

// NewUser makes a cluster administrator whose requests are audited. Give each a name of its own.
func (c *Cluster) NewUser(name string) (*User, error) {
	log, err := os.Stat(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	user, err := c.newUser(name, adminGroup, auditedGroup)
	if err != nil {
		return nil, err
	}
	user.auditLog, user.auditStart = c.path(auditLog), log.Size()
	return user, nil
}

func (c *Cluster) newUser(name string, groups ...string) (*User, error) {
	credentials, err := issue(c.authority, name, groups...)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(c.Dir, "home-"+name+"-")
	if err != nil {
		return nil, err
	}
	kubeconfig := api.Config{
		Clusters:       map[string]*api.Cluster{"testbed": {Server: c.url, CertificateAuthorityData: c.authority.cert}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: credentials.cert, ClientKeyData: credentials.key}},
		Contexts:       map[string]*api.Context{"testbed": {Cluster: "testbed", AuthInfo: name}},
		CurrentContext: "testbed",
	}
	user := &User{Name: name, Home: home, Kubeconfig: filepath.Join(home, "kubeconfig")}
	if user.Config, err = clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig(); err != nil {
		return nil, err
	}
	user.Config.QPS = -1
	return user, clientcmd.WriteToFile(kubeconfig, user.Kubeconfig)
}

// Command prepares a program to run as the user. Of this process's environment it sees PATH alone.
func (u *User) Command(program string, args ...string) *exec.Cmd {
	cmd := Command(program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + u.Home, "TMPDIR=" + u.Home, "KUBECONFIG=" + u.Kubeconfig, "GIT_CONFIG_NOSYSTEM=1",
	}
	return cmd
}
