# Writes the data sets and values.json beside it. Run it in this folder, with survival, glmnet, logistf and nnet.
#
# veteran: the Veterans' Administration lung cancer trial (Kalbfleisch and Prentice 1980), from survival.
# quine: days absent from school (Aitkin 1978); birthwt: Hosmer and Lemeshow (1989); both from MASS.
library(survival)
library(glmnet)
glmnet.control(thresh = 1e-20, maxit = 1e7, fdev = 0, epsnr = 1e-14, mxitnr = 1000)
values <- list()
keep <- function(name, x) values[[name]] <<- as.numeric(x)
saved <- function(name, formula, data, ...) {
  X <- model.matrix(formula, data)[, -1]
  write.csv(data.frame(..., X), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
  X
}
path <- function(X, y, family, alpha, lambda, standardize, ...) {
  coef(glmnet(X, y, family, alpha = alpha, lambda = lambda, standardize = standardize, ...))
}

X <- saved("veteran", ~ trt + celltype + karno + diagtime + age + prior, veteran,
           time = veteran$time, status = veteran$status)
y <- Surv(veteran$time, veteran$status)
cox <- coxph(y ~ X, ties = "efron", control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
keep("cox", coef(cox))
keep("cox_concordance", cox$concordance["concordance"])
keep("karno_concordance", concordance(y ~ X[, "karno"])$concordance)
keep("cox_curves", summary(survfit(cox, newdata = list(X = X)), times = c(1, 30, 100, 250))$surv[, 1:3])
ridge <- coxph(y ~ ridge(X, theta = 20, scale = FALSE), control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
keep("cox_ridge", coef(ridge))
keep("cox_net", as.matrix(path(X, y, "cox", 0.5, c(0.2, 0.03), TRUE, cox.ties = "efron")))
keep("cox_lasso", as.matrix(path(X, y, "cox", 1, c(0.2, 0.03), FALSE, cox.ties = "efron")))

quine <- MASS::quine
X <- saved("quine", ~ Eth + Sex + Age + Lrn, quine, days = quine$Days)
poisson <- glm(quine$Days ~ X, family = "poisson", control = glm.control(1e-14))
keep("poisson", coef(poisson))
keep("poisson_aic", AIC(poisson))
keep("poisson_net", as.matrix(path(X, quine$Days, "poisson", 0.5, c(2, 0.3), TRUE)))

birthwt <- MASS::birthwt
X <- saved("birthwt", ~ age + lwt + smoke + ptl + ht + ui + ftv, birthwt, low = birthwt$low, race = birthwt$race)
firth <- function(rows) {
  control <- logistf::logistf.control(maxit = 1000, lconv = 1e-13, gconv = 1e-11, xconv = 1e-11)
  coef(logistf::logistf(birthwt$low[rows] ~ X[rows, ], pl = FALSE, control = control))
}
keep("firth", firth(1:189))
keep("firth_separated", firth(seq(3, 189, by = 9)))
keep("logistic_net", as.matrix(path(X, birthwt$low, "binomial", 0.3, c(0.1, 0.01), TRUE)))
multinomial <- nnet::multinom(factor(birthwt$race) ~ scale(X), reltol = 1e-16, maxit = 5000, trace = FALSE)
keep("multinomial", fitted(multinomial)[1:4, ])
keep("multinomial_aic", AIC(multinomial))
net <- glmnet(X, birthwt$race, "multinomial", alpha = 1, lambda = c(0.05, 0.01))
keep("multinomial_lasso", predict(net, X[1:4, ], type = "response"))

numbers <- vapply(values, function(x) paste(sprintf("%.12g", x), collapse = ", "), "")
writeLines(c("{", paste0('"', names(values), '": [', numbers, "]", c(rep(",", length(values) - 1), "")), "}"), "values.json")
