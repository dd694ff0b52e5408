source("tests/bench/side.R")
suppressMessages(library(lme4))
d <- data.frame(x = read("x"), group = factor(read("group")), y = read("y"))
at <- data.frame(x = read("at_x"), group = factor(read("at_group")))

# lme4 chooses no smoothness, so it is given a natural spline on as many knots, which are enough for this curve.
report(function() lmer(y ~ splines::ns(x, 20) + (1 | group), data = d, control = lmerControl(calc.derivs = FALSE)),
       function(g) predict(g, at))
