package servers

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Guest is a user of a Cluster who may do nothing until a test grants it.
const Guest = "guest"

// notJSON keeps Kubernetes from taking YAML that starts with a brace for JSON.
const notJSON = "---\n"

// Cluster is a kube-apiserver with its etcd. It has no kubelets, and no controllers until Control starts some.
type Cluster struct {
	// Kubeconfig is the file of a user who may do anything, and Config says the same.
	Kubeconfig string
	Config     *rest.Config
	// GuestKubeconfig is the file of Guest, each of whose requests is a line of JSON in the file AuditLog.
	GuestKubeconfig, AuditLog string
}

// Kubernetes starts a cluster. Flags go to kube-apiserver.
func Kubernetes(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	etcd, peer := "http://"+Address(t), "http://"+Address(t)
	Start(t, Answers(http.DefaultClient, etcd+"/health"), "etcd", "--data-dir="+t.TempDir(), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	address, admin, guest := Address(t), rand.Text(), rand.Text()
	host, port, err := net.SplitHostPort(address)
	check(t, err)
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	check(t, err)
	signer, err := keyutil.MakeEllipticPrivateKeyPEM()
	check(t, err)
	certificateFile, signerFile := File(t, "server.crt", string(certificate)), File(t, "accounts.key", string(signer))
	kubeconfig := func(token string) string {
		return File(t, "kubeconfig", fmt.Sprintf(notJSON+`{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
  clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}], users: [{name: test, user: {token: %q}}]}`, address, certificateFile, token))
	}
	c := &Cluster{Kubeconfig: kubeconfig(admin), GuestKubeconfig: kubeconfig(guest), AuditLog: filepath.Join(t.TempDir(), "audit.log")}
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	check(t, err)
	c.Config.QPS = -1
	client, err := rest.HTTPClientFor(c.Config)
	check(t, err)

	Start(t, Answers(client, c.Config.Host+"/readyz"), "kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--bind-address=" + host, "--secure-port=" + port, "--advertise-address=" + host, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + certificateFile, "--tls-private-key-file=" + File(t, "server.key", string(key)), "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=https://" + address, "--service-account-key-file=" + signerFile, "--service-account-signing-key-file=" + signerFile,
		"--authorization-mode=RBAC", "--token-auth-file=" + File(t, "tokens.csv", fmt.Sprintf("%s,admin,1,system:masters\n%s,%s,2\n", admin, guest, Guest)),
		// These two wait for controllers.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--audit-log-path=" + c.AuditLog, "--audit-policy-file=" + File(t, "audit.yaml",
			notJSON+`{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [ResponseStarted, ResponseComplete], rules: [{level: Metadata, users: [`+Guest+`]}]}`),
	}, flags...)...)
	return c
}

// Control starts kube-controller-manager with only the named controllers. It returns at once: they act when they are up.
func (c *Cluster) Control(t testing.TB, controllers ...string) {
	t.Helper()
	Start(t, func() bool { return true }, "kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false", "--secure-port=0")
}
