# Writes table.csv, a synthetic table, and values.json, R's answers on it with the options crossed.
# Run it in this folder: Rscript make_values.R. It needs survey, glmnet, brglm2 and jsonlite.
suppressMessages({library(survey); library(glmnet); library(brglm2); library(jsonlite)})
set.seed(12)

n <- 360
clinic <- rep(1:45, each = 8)
d <- data.frame(clinic, fold = clinic %% 3, x = round(rnorm(n) + rnorm(45)[clinic], 2), z = round(rnorm(n, 50, 10)))
d$arm <- sample(c("a", "b", "c"), n, TRUE)
d$exposure <- round(rnorm(n, 0, 0.3), 2)
d$frequency <- sample(1:4, n, TRUE)
d$sampling <- round(rlnorm(n, 7, 0.6), 1)
score <- 0.4 * d$x + 0.05 * (d$z - 50) + 0.5 * (d$arm == "b") + d$exposure + rnorm(45, 0, 0.7)[clinic]
d$y <- rbinom(n, 1, plogis(score))
d$kind <- c("p", "q", "r")[max.col(cbind(0, score, -0.5 * d$x) - log(-log(matrix(runif(3 * n), n))))]
d$z_gaps <- ifelse(runif(n) < plogis(-1.7 + 0.5 * d$x), NA, d$z)
# The level "d" has one class, and rows in every fold.
d$arm_separated <- replace(d$arm, unlist(lapply(0:2, function(f) head(which(d$y == 1 & d$fold == f), 3))), "d")
write.csv(d, "table.csv", row.names = FALSE, quote = FALSE, na = "")

tight <- glm.control(epsilon = 1e-14, maxit = 200)
crossed <- function(...) {
  grid <- expand.grid(..., stringsAsFactors = FALSE)
  lapply(seq_len(nrow(grid)), function(row) as.list(grid[row, ]))
}

# The case's columns under plain names, with the weight w.
columns <- function(case) {
  t <- d
  if (isTRUE(case$gaps)) t$z <- t$z_gaps
  if (isTRUE(case$separation)) t$arm <- t$arm_separated
  if (!isTRUE(case$offset)) t$exposure <- 0
  t$w <- if (case$weights == "none") 1 else t[[case$weights]]
  t
}
rescaled <- function(t, case) if (case$weights == "sampling") transform(t, w = w / mean(w)) else t
imputed <- function(t, training = t) {
  transform(t, gap = 1 * is.na(z), z = replace(z, is.na(z), weighted.mean(training$z, training$w, na.rm = TRUE)))
}
formula_for <- function(gaps) if (gaps) y ~ x + z + gap + arm + offset(exposure) else y ~ x + z + arm + offset(exposure)

inference <- function(t, case, gaps) {
  t <- rescaled(t, case)
  if (case$weights == "frequency") t <- transform(t[rep(seq_len(nrow(t)), t$w), ], w = 1)
  f <- formula_for(gaps)
  environment(f) <- environment()
  family <- quasibinomial(case$link)
  fit <- glm(f, family, t, weights = w, control = tight)
  found <- list(log_likelihood = -deviance(fit) / 2)
  if (case$cluster || case$weights == "sampling") {
    design <- svydesign(if (case$cluster) ~clinic else ~1, weights = ~w, data = t)
    fit <- svyglm(f, design, family = family, control = tight)
    table <- summary(fit)$coefficients
    limits <- confint(fit)
    size <- sum(diag(solve(fit$naive.cov[finite(fit), finite(fit)], vcov(fit)[finite(fit), finite(fit)])))
    size <- size + sum(!finite(fit))
    found$lr_p_value <- regTermTest(fit, ~x, method = "LRT")$p
    if (!case$separation) found$arm_lr_p_value <- regTermTest(fit, ~arm, method = "LRT")$p
  } else {
    table <- summary(fit, dispersion = 1)$coefficients
    limits <- table[, 1] + outer(table[, 2], qnorm(c(0.025, 0.975)))
    size <- fit$rank
    drops <- drop1(fit, ~ x + arm)
    p <- pchisq(drops$Deviance - deviance(fit), drops$Df, lower.tail = FALSE)
    found$lr_p_value <- p[2]
    found$arm_lr_p_value <- p[3]
  }
  kept <- finite(fit)
  c(found, list(aic = -2 * found$log_likelihood + 2 * size, estimate = table[kept, 1], std_error = table[kept, 2],
                p_value = table[kept, 4], ci_low = limits[kept, 1]))
}
finite <- function(fit) names(coef(fit)) != "armd"

likelihood <- function(case) {
  t <- columns(case)
  found <- list(case = case, complete = inference(t[!is.na(t$z), ], case, FALSE))
  if (case$gaps) found$imputed <- inference(imputed(t), case, TRUE)[c("log_likelihood", "aic", "estimate", "std_error")]
  found
}

# The weighted log loss of each fold's rows under a fit to the others. Rows of the separated level are left out.
folds <- function(case) {
  t <- columns(case)
  losses <- sapply(0:2, function(fold) {
    training <- t[t$fold != fold, ]
    testing <- imputed(t[t$fold == fold & t$arm != "d", ], training)
    f <- formula_for(case$gaps)
    environment(f) <- environment()
    fit <- glm(f, quasibinomial, rescaled(imputed(training), case), weights = w, control = tight)
    weighted.mean(-dbinom(testing$y, 1, predict(fit, testing, type = "response"), log = TRUE), testing$w)
  })
  list(case = case, log_loss = losses)
}

penalised <- function(case) {
  t <- imputed(rescaled(columns(case), case))
  X <- model.matrix(update(formula_for(case$gaps), NULL ~ .), t)[, -1]
  many <- case$model == "softmax"
  fit <- glmnet(X, if (many) t$kind else t$y, if (many) "multinomial" else "binomial", weights = t$w,
                offset = if (!many) t$exposure, alpha = c(l1 = 1, l2 = 0, elastic_net = 0.5)[[case$penalty]],
                lambda = 4 / sum(t$w), thresh = 1e-20, maxit = 1e7)
  p <- predict(fit, X[1:4, ], newoffset = t$exposure[1:4], type = "response")
  list(case = case, probability = if (many) p[, "r", 1] else p[, 1])
}

firth <- function(case) {
  t <- columns(case)
  f <- formula_for(FALSE)
  environment(f) <- environment()
  fit <- glm(f, binomial(case$link), t, weights = w, method = brglmFit, type = "AS_mean", epsilon = 1e-12, maxit = 500)
  list(case = case, estimate = coef(fit), std_error = sqrt(diag(vcov(fit))))
}

both <- c(FALSE, TRUE)
weights <- c("none", "frequency", "sampling")
values <- suppressWarnings(list(
  likelihood = lapply(c(
    crossed(link = "logit", gaps = both, weights = weights, cluster = both, offset = both, separation = both),
    crossed(link = c("probit", "cloglog"), gaps = TRUE, weights = weights, cluster = both, offset = TRUE, separation = TRUE)
  ), likelihood),
  folds = lapply(crossed(gaps = both, weights = weights, offset = both, separation = both), folds),
  penalised = lapply(c(
    crossed(model = "logistic", penalty = c("l1", "l2", "elastic_net"), gaps = both, weights = weights, offset = TRUE,
            separation = TRUE),
    crossed(model = "softmax", penalty = c("l1", "l2", "elastic_net"), gaps = TRUE, weights = weights)
  ), penalised),
  firth = lapply(crossed(link = c("logit", "probit"), gaps = both, weights = weights[1:2], offset = TRUE, separation = both), firth)
))
lines <- sapply(names(values), function(name) {
  cases <- sapply(values[[name]], toJSON, auto_unbox = TRUE, digits = I(9))
  sprintf('"%s": [\n%s\n]', name, paste(cases, collapse = ",\n"))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "values.json")
