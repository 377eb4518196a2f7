package blocks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWrappedCommandNeverContinuesInsideQuotes(t *testing.T) {
	long := strings.Repeat("a --b ", 20)
	assert.Equal(t,
		"drover run s.yaml \\\n    --set 'x="+long[:84]+"'\\\n'"+long[84:]+"' --runs 6",
		wrapCommand("drover run s.yaml --set 'x="+long+"' --runs 6"))
}
