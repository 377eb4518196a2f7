package imported

import "github.com/drover/drover/internal/config"

// formats are tried in order.
var formats = []*config.Format{}
