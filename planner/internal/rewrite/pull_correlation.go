package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// pulled is a subquery split into a plan that does not read the outer row, and
// terms that do. For any outer row, the plan's rows that pass the terms are the
// subquery's. The plan has the subquery's columns, then any that only the terms need.
type pulled struct {
	node  *plan.Node
	terms []*plan.Expr
}

// maxPulls bounds the work on one statement, since a shared node is pulled once for each path to it.
const maxPulls = 2000

func readsOuter(e *plan.Expr) bool { return len(algebra.Uses(e, 1)) > 0 }

func renumberAll(exprs []*plan.Expr, to func(int) int) []*plan.Expr {
	return algebra.Map(exprs, func(e *plan.Expr) *plan.Expr { return algebra.Renumber(e, to) })
}

// pull moves a subquery's uses of the outer row to its top.
func (u *unnester) pull(q *plan.Node) (pulled, bool) {
	if !algebra.Correlated(q) {
		return pulled{node: q}, true
	}
	if u.pulls++; u.pulls > maxPulls {
		return pulled{}, false
	}
	if op, ok := q.Op.(*plan.Join); ok {
		return u.pullJoin(q, op)
	}
	if len(q.Inputs) != 1 {
		return pulled{}, false
	}
	p, ok := u.pull(q.Inputs[0])
	if !ok {
		return p, false
	}
	switch op := q.Op.(type) {
	case *plan.Filter:
		outer, inner := algebra.Split(algebra.Conjuncts(op.Predicate), readsOuter)
		return pulled{algebra.Filter(p.node, inner...), slices.Concat(p.terms, outer)}, true
	case *plan.Project:
		return u.pullProject(p, op)
	case *plan.Aggregate:
		if len(op.Keys) > 0 {
			return u.regroup(p, op)
		}
	case *plan.Sort:
		return u.pullSort(p, q, op)
	case *plan.TopN, *plan.Over:
		return u.repartition(p, q, op)
	case *plan.Window:
		return p.under(q, op), true
	case *plan.Expand:
		if p, calls, ok := u.supply(p, op.Calls); ok {
			return p.under(q, algebra.Edit(op, func(x *plan.Expand) { x.Calls = calls })), true
		}
	}
	return pulled{}, false
}

// under puts op, in place of q's, on top. The columns that it adds come before the extra ones.
func (p pulled) under(q *plan.Node, op plan.Op) pulled {
	own, all := len(q.Inputs[0].Columns), len(p.node.Columns)
	p.node = algebra.New(op, p.node)
	return p.reorder(algebra.Range(0, own), algebra.Range(all, len(p.node.Columns)), algebra.Range(own, all))
}

func (p pulled) reorder(parts ...[]int) pulled {
	order := slices.Concat(parts...)
	return pulled{algebra.Pick(p.node, order), renumberAll(p.terms, func(c int) int { return slices.Index(order, c) })}
}

func (u *unnester) pullProject(p pulled, op *plan.Project) (pulled, bool) {
	p, exprs, ok := u.supply(p, op.Exprs)
	if !ok {
		return p, false
	}
	out := algebra.NewProjection(p.node)
	out.Exprs = slices.Clone(exprs)
	terms := renumberAll(p.terms, func(c int) int { return out.Add(algebra.Column(p.node, c)) })
	return pulled{out.Node(), terms}, true
}

// regroup aggregates separately for each value of the correlation.
func (u *unnester) regroup(p pulled, op *plan.Aggregate) (pulled, bool) {
	p, keys, ok := u.equalise(p)
	if !ok {
		return p, false
	}
	grouped := algebra.Edit(op, func(a *plan.Aggregate) { a.Keys = slices.Concat(op.Keys, keys) })
	own, all := len(op.Keys), len(grouped.Keys)
	p = pulled{algebra.New(grouped, p.node), renumberAll(p.terms, func(c int) int { return own + slices.Index(keys, c) })}
	return p.reorder(algebra.Range(0, own), algebra.Range(all, len(p.node.Columns)), algebra.Range(own, all)), true
}

func (u *unnester) pullSort(p pulled, q *plan.Node, op *plan.Sort) (pulled, bool) {
	offset, limit, ok := algebra.Cut(op)
	switch {
	case !ok || u.OneOff && limit != 1:
		return p, false // what reads a one-off sort may rely on its order
	case offset == 0 && limit < 0:
		return p.under(q, op), true
	default:
		return u.repartition(p, q, &plan.TopN{Order: op.Order, Rank: "row_number", Offset: offset, Limit: limit})
	}
}

// repartition ranks separately for each value of the correlation.
func (u *unnester) repartition(p pulled, q *plan.Node, op plan.Op) (pulled, bool) {
	p, keys, ok := u.equalise(p)
	if !ok {
		return p, false
	}
	if top, ok := op.(*plan.TopN); ok {
		return p.under(q, algebra.Edit(top, func(t *plan.TopN) { t.Partition = slices.Concat(keys, t.Partition) })), true
	}
	return p.under(q, algebra.Edit(op.(*plan.Over), func(o *plan.Over) { o.Partition = slices.Concat(keys, o.Partition) })), true
}

func (u *unnester) pullJoin(q *plan.Node, op *plan.Join) (pulled, bool) {
	left, leftOK := u.pull(q.Inputs[0])
	right, rightOK := u.pull(q.Inputs[1])
	if !leftOK || !rightOK || algebra.PadsLeft(op.Type) {
		return pulled{}, false
	}
	// Until the left side's width is settled, right columns are numbered down from -1.
	own := len(q.Inputs[0].Columns)
	terms := slices.Concat(
		renumberAll(algebra.Conjuncts(op.Residual), func(c int) int {
			if c >= own {
				return own - 1 - c
			}
			return c
		}),
		renumberAll(right.terms, func(c int) int { return -1 - c }))
	ok := true
	if op.Type != plan.Inner {
		left, terms, ok = u.supply(left, terms)
	}
	if !ok {
		return pulled{}, false
	}
	all := len(left.node.Columns)
	outer, inner := algebra.Split(renumberAll(terms, func(c int) int {
		if c < 0 {
			return all - 1 - c
		}
		return c
	}), readsOuter)
	p := pulled{algebra.Join(op.Type, left.node, right.node, inner...), slices.Concat(left.terms, outer)}
	shown := all + len(q.Columns) - own
	return p.reorder(algebra.Range(0, own), algebra.Range(all, shown), algebra.Range(own, all), algebra.Range(shown, len(p.node.Columns))), true
}

// equalise makes every term that reads the subquery's rows an equality between
// one of its columns and the outer row, and returns those columns.
func (u *unnester) equalise(p pulled) (_ pulled, keys []int, ok bool) {
	extended := algebra.Extend(p.node)
	var terms []*plan.Expr
	for _, term := range p.terms {
		if len(algebra.Uses(term, 0)) == 0 {
			terms = append(terms, term)
			continue
		}
		q, ok := algebra.AsEquality(term)
		if ok && readsOuter(q.Left) {
			q = q.Swapped()
		}
		if !ok || readsOuter(q.Left) || len(algebra.Uses(q.Right, 0)) > 0 {
			if p, _, ok = u.joinDomain(p, nil); !ok {
				return p, nil, false
			}
			return u.equalise(p)
		}
		key := extended.Add(q.Left)
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		q.Left = plan.NewColumn(key, q.Left.Type)
		terms = append(terms, q.Expr())
	}
	return pulled{extended.Node(), terms}, keys, true
}

// supply rewrites expressions over p's rows so that they do not read the outer row.
func (u *unnester) supply(p pulled, exprs []*plan.Expr) (pulled, []*plan.Expr, bool) {
	if !slices.ContainsFunc(exprs, readsOuter) {
		return p, exprs, true
	}
	return u.joinDomain(p, exprs)
}

// joinDomain is the last resort. It joins the subquery to the distinct outer
// values that the terms and exprs read, which then stand in for the outer row.
// A one-off statement would gain nothing over a loop.
func (u *unnester) joinDomain(p pulled, exprs []*plan.Expr) (pulled, []*plan.Expr, bool) {
	if u.OneOff {
		return p, nil, false
	}
	read := algebra.Uses(algebra.And(slices.Concat(p.terms, exprs)...), 1)
	slices.Sort(read)
	read = slices.Compact(read)
	local := func(e *plan.Expr) *plan.Expr {
		return algebra.Rebind(e, func(r algebra.Ref) *plan.Expr {
			if r.Level != 1 {
				return nil
			}
			return plan.NewColumn(len(p.node.Columns)+slices.Index(read, r.Index), r.Type)
		})
	}
	values := algebra.Map(read, func(c int) *plan.Expr { return algebra.Column(u.outer, c) })
	if !algebra.Every(slices.Concat(p.terms, exprs), algebra.RespectsEquality) {
		// Equal values may give different answers, so they must also look the same.
		for _, value := range values[:len(read)] {
			if algebra.HasLookalikes(value.Type) {
				values = append(values, algebra.Make(plan.Cast, types.Text, value))
			}
		}
	}
	domain := algebra.RebindQuery(algebra.Distinct(algebra.Project(u.outer, values)), algebra.Levels(1))
	terms := make([]*plan.Expr, len(values))
	for i, value := range values {
		terms[i] = algebra.Same(plan.NewColumn(len(p.node.Columns)+i, value.Type), algebra.Lift(value, 1))
	}
	return pulled{algebra.Join(plan.Inner, p.node, domain, algebra.Map(p.terms, local)...), terms}, algebra.Map(exprs, local), true
}
