//! The organisation's cost categories, in Koku's two tables.

use tokio_postgres::{Error, Transaction};

use super::text::storable_name;
use crate::costing::summary::{Categories, PLATFORM};

const DELETE_ALL: &str = "
    DELETE FROM reporting_ocp_cost_category;
    DELETE FROM reporting_ocp_cost_category_namespace";

const INSERT_CATEGORY: &str = "
    INSERT INTO reporting_ocp_cost_category (id, name, system_default) VALUES ($1, $2, $3)";

/// `$1` is the category, `$2` its patterns, and `$3` the built-in patterns.
const INSERT_PATTERNS: &str = "
    INSERT INTO reporting_ocp_cost_category_namespace (id, namespace, system_default, cost_category_id)
    SELECT (SELECT coalesce(max(id), 0) FROM reporting_ocp_cost_category_namespace) + place,
        pattern, pattern = ANY($3), $1
    FROM unnest($2::text[]) WITH ORDINALITY AS listed (pattern, place)
    ON CONFLICT DO NOTHING";

pub async fn replace(transaction: &Transaction<'_>, categories: &Categories) -> Result<(), Error> {
    transaction.batch_execute(DELETE_ALL).await?;
    let built_in = Categories::default().0.remove(0).patterns;
    // A pattern belongs to the greatest id that lists it.
    for category in categories.0.iter().rev() {
        let is_built_in = category.id == PLATFORM;
        let name = storable_name(&category.name);
        let patterns: Vec<_> = category
            .patterns
            .iter()
            .map(|pattern| storable_name(pattern))
            .collect();
        transaction
            .execute(INSERT_CATEGORY, &[&category.id, &name, &is_built_in])
            .await?;
        transaction
            .execute(INSERT_PATTERNS, &[&category.id, &patterns, &built_in])
            .await?;
    }
    Ok(())
}
