-- The least-squares back ends, by the name that a plan gives.

---What a back end is told besides its slabs.
---@class BackendShape
---@field inner integer the size of the structured block
---@field sizes? Array norms of the block's columns, where it may be singular: a pivot far below its own says so
---@field shared? table lets back ends on one pattern share its analysis
---@field rcond? number where a truncating back end cuts
---@field block? Block the structured one, if there is just one
---@field solves? integer how many factorizations to expect
---@field leverages? boolean whether each will be asked for the leverage of every row
---@field tolerance? number
---@field interpolates? "loss"|"equality" the role of the rows, if they are to be met exactly

---@class Backend
---@field factor fun(self: Backend, weights: Weights): Factor? nil if H is singular
---@field stiffness number how many times more than the other rows equalities may weigh
---@field heaviest? number how many times the data a row may weigh in a factor that gives degrees of freedom
---@field patience? number the steps of an iterative method that one factorization costs, if not by the columns
---@field cost? fun(self: Backend): number nanoseconds for a factorization, where it may know better than the plan
---@field inexact? boolean whether its solves are iterative, and its factors only approximate
---@field penalty? integer for a dual form, which slab stands for the kernel's norm
---@field limits? fun(self: Backend, k: integer, sides: Array[]): Limits? for the multiplier of that slab
---@field solve? fun(self: Backend, weights: Weights, sides: Array[]): Solved? in place of refinement
---@field realize? fun(self: Backend, x: Array, y: Array[][], lambda: number): Array, Natural for a dual form
---@field sharpen? fun(self: Backend, weights: Weights, sides: Array[], demand: Demand): boolean

---Between which multipliers the fit changes and can be computed, and where to start.
---@alias Limits { low: number, high: number, start?: number }

return {
  banded = "linalg.backends.banded",
  dense = "linalg.backends.dense",
  kernel = "linalg.backends.kernel",
  sparse = "linalg.backends.sparse",
  truncated = "linalg.backends.truncated",
}
