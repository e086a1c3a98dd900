package queuetest_test

import (
	"testing"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/queuetest"
)

func ExampleRun() {
	// The body of a test in your store's package:
	_ = func(t *testing.T) {
		queuetest.Run(t, func(*testing.T) approval.Store { return approval.NewMemory() })
	}
}
