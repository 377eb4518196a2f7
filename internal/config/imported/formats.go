package imported

import (
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/envoy"
	"github.com/drover/drover/internal/config/istio"
	"github.com/drover/drover/internal/config/litellm"
	"github.com/drover/drover/internal/config/resilience4j"
)

// formats are those that can be read.
var formats = []*config.Format{istio.Format, envoy.Format, litellm.Format, resilience4j.Format}
