// Package kubeconfig finds the cluster that a user means, as kubectl does.
package kubeconfig

import (
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rackcast/rackcast/internal/problem"
)

// Load returns a context's settings and namespace. An empty path or context is the default one. It changes no file.
func Load(path, context string) (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	file, err := rules.Load()
	if err != nil {
		return nil, "", problem.Newf("%v", err)
	} else if len(file.Contexts) == 0 {
		return nil, "", ErrNoCluster
	}
	chosen := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules)
	if config, err = chosen.ClientConfig(); err == nil {
		namespace, _, err = chosen.Namespace()
	}
	if err != nil {
		return nil, "", problem.Newf("%v", err)
	}
	config.UserAgent, config.Timeout, config.WarningHandler = "rackcast", 2*time.Minute, rest.NoWarnings{}
	config.QPS, config.Burst = 20, 300
	return config, namespace, nil
}

// ErrNoCluster says that there is no context to choose from.
var ErrNoCluster = problem.Newf("no cluster is configured; name a file with --kubeconfig")
