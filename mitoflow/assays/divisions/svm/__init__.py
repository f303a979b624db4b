"""The baseline of Shkolyar et al.: texture features, PCA and a support vector machine."""
