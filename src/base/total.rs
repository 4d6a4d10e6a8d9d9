//! Sums of measured quantities.

/// A sum that keeps what rounding takes, so that it does not depend on the order of its terms.
#[derive(Debug, Clone, Copy, Default)]
pub struct Total {
    sum: f64,
    rounding: f64,
}

impl Total {
    #[inline]
    pub fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        // Knuth's two-sum: the exact error of the addition above.
        let added = sum - self.sum;
        self.rounding += (self.sum - (sum - added)) + (term - added);
        self.sum = sum;
    }

    /// Adds all the terms of another total.
    pub fn absorb(&mut self, other: Self) {
        self.add(other.sum);
        self.rounding += other.rounding;
    }

    pub fn value(self) -> f64 {
        self.sum + self.rounding
    }

    pub fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut total = Self::default();
        for term in terms {
            total.add(term);
        }
        total.value()
    }
}
