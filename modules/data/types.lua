---@meta

---A vector or a matrix of doubles, indexed from 1.
---@class Array
---@field rows integer
---@field cols integer 1 for a vector
---@field [integer] number
---@operator add(Array|number|number[]): Array
---@operator sub(Array|number|number[]): Array
---@operator mul(Array|number|number[]): Array
---@operator div(Array|number|number[]): Array
---@operator pow(Array|number|number[]): Array
---@operator unm: Array
---@operator len: integer
---@field get fun(self: Array, i: integer, j: integer): number
---@field set fun(self: Array, i: integer, j: integer, value: number)
---@field row fun(self: Array, i: integer): Array
---@field col fun(self: Array, j: integer): Array
---@field slice fun(self: Array, first: integer, last?: integer): Array
---@field take fun(self: Array, indices: ArrayLike): Array
---@field copy fun(self: Array): Array
---@field totable fun(self: Array): table
---@field map fun(self: Array, fn: fun(x: number): number): Array
---@field times fun(self: Array, other: ArrayLike|number): Array
---@field sum fun(self: Array, axis?: integer): any
---@field mean fun(self: Array, axis?: integer): any
---@field median fun(self: Array): number
---@field std fun(self: Array, axis?: integer): any
---@field min fun(self: Array, axis?: integer): any
---@field max fun(self: Array, axis?: integer): any
---@field reshape fun(self: Array, rows: integer, cols?: integer): Array
---@field sort fun(self: Array): Array
---@field argsort fun(self: Array): Array
---@field argmin fun(self: Array): integer, integer?
---@field argmax fun(self: Array): integer, integer?
---@field unique fun(self: Array): Array
---@field cumsum fun(self: Array): Array
---@field quantile fun(self: Array, p: number|ArrayLike): any
---@field above fun(self: Array, c: number|ArrayLike): Array
---@field below fun(self: Array, c: number|ArrayLike): Array
---@field missing fun(self: Array): Array
---@field norm fun(self: Array, p?: number): number
---@field nonzeros fun(self: Array, tolerance?: number): integer
---@field dot fun(self: Array, other: ArrayLike): number
---@field t fun(self: Array): Array
---@field solve fun(self: Array, b: ArrayLike): Array
---@field svd fun(self: Array): Array, Array, Array
---@field eigenvalues fun(self: Array): Array
---@field cond fun(self: Array): number

---A stream of random numbers that is the same on every machine.
---@class Random
local Random = {}

---@param n integer
---@param m? integer
---@return Array
---@overload fun(self: Random): number
function Random:uniform(n, m) end

---@param n integer
---@param m? integer
---@return Array
---@overload fun(self: Random): number
function Random:normal(n, m) end

---@param n integer
---@return Array
function Random:permutation(n) end

---@param n integer
---@param k integer
---@return Array
function Random:integers(n, k) end

---@param n integer
---@param d integer
---@return Array
function Random:latin(n, d) end

---@generic T: number|Array
---@param means T
---@return T
function Random:poisson(means) end

---Columns by name or number: an Array, or a list of strings for text.
---@class DataTable
---@field [string|integer] any
---@operator len: integer

---@alias ArrayLike Array|DataTable|number[]|number[][]|Array[]
