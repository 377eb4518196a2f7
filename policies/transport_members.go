package policies

import "fmt"

// checkUpstreams reports a layer that would quietly do nothing in a transport with the given upstreams.
func checkUpstreams(node *Node, upstreams []string) error {
	switch layer := node.Layer.(type) {
	case *Balance:
		if layer.To == nil {
			return fmt.Errorf(`policy: %s lists no members, and a transport knows no replicas; `+
				`give each a name in TransportConfig.Upstreams, and list them in "to"`, node.Path)
		}
	case *ByUpstream:
		// With none configured, the names are hosts.
		if err := cases(layer.Upstreams).checkNames(upstreams, "TransportConfig.Upstreams"); err != nil && len(upstreams) > 0 {
			return fmt.Errorf("policy: %s.%w", node.Path, err)
		}
	}
	return nil
}
