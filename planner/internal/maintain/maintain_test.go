package maintain_test

import (
	"testing"

	"github.com/freshet-sql/freshet/planner/internal/plantest"
)

func TestData(t *testing.T) { plantest.Run(t) }
