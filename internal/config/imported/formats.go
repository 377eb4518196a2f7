package imported

import (
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/envoy"
	"github.com/drover/drover/internal/config/istio"
)

// formats are tried in order.
var formats = []*config.Format{istio.Format, envoy.Format}
