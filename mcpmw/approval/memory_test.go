package approval_test

import (
	"testing"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/queuetest"
)

func TestMemoryConforms(t *testing.T) {
	queuetest.Run(t, func(*testing.T) approval.Store { return approval.NewMemory() })
}
