return {
  job = "read a CSV file of n rows and 10 columns of numbers with 15 to 17 digits",
  sizes = { 1000000 },
  make = function(rng, n)
    local columns, means = {}, {}
    for j = 1, 10 do
      columns[j] = { "x" .. j, rng:normal(n) }
      means[j] = columns[j][2]:mean()
    end
    return { table = data.table(columns) }, data.vector(means)
  end,
  peer = { name = "data.table", script = "peer.R", packages = { "r-data.table" } },
  goal = 1,
  tolerance = 1e-14, -- the columns' means, summed in another order
}
