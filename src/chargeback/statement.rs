//! A book as statements: for each team its lines, with last month beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::book::{Basis, Book, Charge, ChargeKind, Closing, SplitBy};
use super::draft::Preview;
use super::ledger::{Ledger, shown_error};
use super::problem::Problem;
use crate::base::calendar::{Day, Month};
use crate::base::currency::Currency;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId};
use crate::base::json;
use crate::base::money::Money;
use crate::base::text::quoted;
use crate::lake::Revision;
use crate::query::{Visibility, is_near};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatementRequest {
    /// As YYYY-MM
    pub month: Month,
    /// Only this team
    pub team: Option<String>,
    /// A closing of the month, counted from 1, even if it was reopened
    pub revision: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Statements {
    pub org_id: OrgId,
    pub month: Month,
    /// False for a draft, and for a revision that was reopened.
    pub closed: bool,
    #[serde(flatten)]
    pub closing: Option<Closing>,
    pub from: Day,
    pub to: Day,
    pub currency: Currency,
    pub total: Amount,
    /// Those of the month before, if it has figures in the same currency.
    pub previous_total: Option<Amount>,
    /// What limits the figures.
    pub notes: Vec<String>,
    /// The same for a team's own statement, without names of clusters.
    #[serde(skip)]
    pub notes_for_teams: BTreeSet<&'static str>,
    pub teams: Vec<TeamStatement>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct TeamStatement {
    pub team: String,
    /// The month, the revision and a code for the organisation's team. A draft has none.
    pub number: Option<String>,
    pub total: Amount,
    pub previous_total: Option<Amount>,
    /// The part of `previous_total` that no line has: adjustments, and what is no longer charged.
    pub previous_rest: Option<Amount>,
    pub cost_centres: Vec<CostCentreTotal>,
    pub lines: Vec<Line>,
    /// The dearest first. Shared and fixed costs, and adjustments, are not in them.
    pub projects: Vec<ProjectTotal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct CostCentreTotal {
    pub cost_centre: Option<String>,
    pub amount: Amount,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ProjectTotal {
    pub project: String,
    pub cluster: ClusterId,
    pub amount: Amount,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Line {
    pub kind: ChargeKind,
    pub name: String,
    pub cost_centre: Option<String>,
    pub quantity: Option<f64>,
    pub unit: Option<String>,
    pub rate: Option<Money>,
    pub amount: Amount,
    /// Why the team pays this part of a cost that others pay too.
    pub basis: Option<String>,
    /// The month that an adjustment is for.
    pub month: Option<Month>,
    pub previous_amount: Option<Amount>,
}

impl Statements {
    /// `previous` is the book of the month before.
    pub fn new(book: &Book, previous: Option<&Book>) -> Self {
        let previous = previous.filter(|previous| previous.currency == book.currency);
        let previous_charges = previous.map(by_team);
        let mut teams = Vec::new();
        for (team, charges) in by_team(book) {
            let mut statement = TeamStatement::new(book, team, &charges);
            if let Some(previous) = &previous_charges {
                statement.compare_with(previous.get(team).map_or(&[], Vec::as_slice));
            }
            teams.push(statement);
        }
        let mut notes: Vec<String> = book
            .problems
            .iter()
            .map(|problem| problem.message.clone())
            .collect();
        notes.dedup();
        Self {
            org_id: book.org.clone(),
            month: book.month,
            closed: book.is_closed(),
            closing: book.closing.clone(),
            from: book.month.first_day(),
            to: book.month.plus(1).first_day().previous(),
            currency: book.currency,
            total: Amount::new(book.total(), book.currency),
            previous_total: previous.map(|previous| Amount::new(previous.total(), book.currency)),
            notes,
            notes_for_teams: book.problems.iter().filter_map(Problem::in_general).collect(),
            teams,
        }
    }

    /// `closed`, `draft`, or `withdrawn` for a revision that was reopened.
    pub fn status(&self) -> &'static str {
        match self.closing {
            None => "draft",
            Some(_) if self.closed => "closed",
            Some(_) => "withdrawn",
        }
    }

    fn of_one_team(mut self, name: &str) -> Result<Self> {
        let Some(position) = self.teams.iter().position(|statement| statement.team == name) else {
            let teams = self.teams.iter().map(|statement| statement.team.as_str());
            let near: Vec<String> = teams
                .filter(|team| is_near(name, team))
                .take(3)
                .map(quoted)
                .collect();
            let mut error = Error::rejected(format!(
                "{} has no statement for the team {}",
                self.month,
                quoted(name)
            ));
            if !near.is_empty() {
                error = error.followed_by(format!("did you mean {}?", near.join(" or ")));
            }
            return Err(error.about("team"));
        };
        let statement = self.teams.swap_remove(position);
        Ok(Self {
            total: statement.total,
            previous_total: statement.previous_total,
            teams: vec![statement],
            ..self
        })
    }
}

fn by_team(book: &Book) -> BTreeMap<&str, Vec<&Charge>> {
    let mut teams: BTreeMap<&str, Vec<&Charge>> = BTreeMap::new();
    for charge in &book.charges {
        teams.entry(&charge.team).or_default().push(charge);
    }
    teams
}

impl TeamStatement {
    fn new(book: &Book, team: &str, charges: &[&Charge]) -> Self {
        let amount = |money| Amount::new(money, book.currency);
        let mut cost_centres: BTreeMap<&Option<String>, Money> = BTreeMap::new();
        let mut projects: BTreeMap<(&String, &ClusterId), Money> = BTreeMap::new();
        for charge in charges {
            *cost_centres.entry(&charge.cost_centre).or_default() += charge.billed;
            if let (Some(project), Some(cluster), None) = (&charge.project, &charge.cluster, charge.adjusts) {
                *projects.entry((project, cluster)).or_default() += charge.billed;
            }
        }
        let mut statement = Self {
            team: team.to_owned(),
            number: book
                .closing
                .as_ref()
                .map(|closing| number_of(book, closing, team)),
            total: amount(cost_centres.values().copied().sum()),
            previous_total: None,
            previous_rest: None,
            cost_centres: Vec::new(),
            lines: lines_of(charges, book.currency),
            projects: Vec::new(),
        };
        for (cost_centre, billed) in cost_centres {
            statement.cost_centres.push(CostCentreTotal {
                cost_centre: cost_centre.clone(),
                amount: amount(billed),
            });
        }
        for ((project, cluster), billed) in projects {
            statement.projects.push(ProjectTotal {
                project: project.clone(),
                cluster: cluster.clone(),
                amount: amount(billed),
            });
        }
        statement.projects.sort_by_key(|project| -project.amount.money);
        statement
    }

    /// Puts each of last month's lines beside the line of its name, so that a new price does not part the two.
    fn compare_with(&mut self, previous: &[&Charge]) {
        let zero = Amount::new(Money::ZERO, self.total.currency);
        let mut total = zero;
        let mut rest = zero;
        for earlier in lines_of(previous, zero.currency) {
            total.money += earlier.amount.money;
            let namesakes = self
                .lines
                .iter_mut()
                .filter(|line| line.kind == earlier.kind && line.name == earlier.name);
            let unlikeness =
                |line: &&mut Line| (line.cost_centre != earlier.cost_centre, line.rate != earlier.rate);
            match namesakes.min_by_key(unlikeness) {
                Some(line) => line.previous_amount.get_or_insert(zero).money += earlier.amount.money,
                None => rest.money += earlier.amount.money,
            }
        }
        self.previous_total = Some(total);
        self.previous_rest = Some(rest);
    }
}

/// The team's code is the same in every month, and says nothing of how many teams there are.
pub(super) fn number_of(book: &Book, closing: &Closing, team: &str) -> String {
    let code = Digest::of(json::to_bytes(&(&book.org, team))).0 >> 88;
    format!("{}-R{}-{code:010X}", book.month, closing.revision)
}

fn lines_of(charges: &[&Charge], currency: Currency) -> Vec<Line> {
    let mut groups: BTreeMap<_, Vec<&Charge>> = BTreeMap::new();
    for charge in charges {
        let key = (
            charge.kind,
            &charge.name,
            &charge.cost_centre,
            &charge.unit,
            charge.rate,
        );
        groups.entry(key).or_default().push(charge);
    }
    let mut lines = Vec::new();
    for group in groups.values() {
        let first = group[0];
        let quantity: Option<f64> = group.iter().map(|charge| charge.quantity).sum();
        lines.push(Line {
            kind: first.kind,
            name: first.name.clone(),
            cost_centre: first.cost_centre.clone(),
            // Further digits are the noise of adding floats.
            quantity: quantity.map(|quantity| (quantity * 1e9).round() / 1e9),
            unit: first.unit.clone(),
            rate: first.rate,
            amount: Amount::new(group.iter().map(|charge| charge.billed).sum(), currency),
            basis: basis_of(first, quantity.unwrap_or_default(), currency),
            month: first.adjusts.map(|adjusted| adjusted.month),
            previous_amount: None,
        });
    }
    lines
}

fn basis_of(charge: &Charge, share: f64, currency: Currency) -> Option<String> {
    if charge.kind == ChargeKind::Overhead {
        return Some("Distributed within each cluster, by usage".to_owned());
    }
    let Basis { split, whole } = charge.basis?;
    let how = match split {
        SplitBy::Even => "split evenly among the teams",
        SplitBy::Cost => "split by the teams' own cost",
        SplitBy::Percent => "split by agreed percentages",
    };
    Some(format!(
        "{:.2}% of {} {currency}, {how}",
        share * 100.0,
        currency.readable(whole)
    ))
}

impl Ledger<'_> {
    /// A month's statements, as far as `visibility` covers them.
    pub async fn statements(
        &self,
        request: &StatementRequest,
        visibility: &Visibility,
    ) -> Result<Statements> {
        let revision = match request.revision {
            Some(number) => Some(self.revision(request.month, number)?),
            None => self.log.of(request.month),
        };
        let books = match revision {
            Some(revision) => self.stored_with_previous(revision).await,
            None => Box::pin(self.draft_with_previous(request.month)).await,
        };
        let (book, previous) = books.map_err(|error| shown_error(error, visibility))?;
        let previous = previous.map(|previous| previous.narrowed(visibility));
        let statements = Statements::new(&book.narrowed(visibility), previous.as_deref());
        match &request.team {
            Some(team) => statements.of_one_team(team),
            None => Ok(statements),
        }
    }

    fn revision(&self, month: Month, number: u32) -> Result<&Revision> {
        let mut revisions = self.log.revisions().iter();
        let found = revisions.find(|revision| revision.month == month && revision.number == number);
        found.ok_or_else(|| Error::rejected(format!("{month} has no revision {number}")).about("revision"))
    }

    async fn stored_with_previous(&self, revision: &Revision) -> Result<(Arc<Book>, Option<Arc<Book>>)> {
        let book = self.stored(revision).await?;
        let Some(digest) = revision.record.previous_book else {
            return Ok((book, None));
        };
        let its_closing = self
            .log
            .revisions()
            .iter()
            .rfind(|other| other.record.book == digest);
        Ok((
            book,
            unless_lasting_failure(self.document(digest, its_closing).await)?,
        ))
    }

    async fn draft_with_previous(&self, month: Month) -> Result<(Arc<Book>, Option<Arc<Book>>)> {
        let previous = match self.log.of(month.plus(-1)) {
            Some(revision) => unless_lasting_failure(self.stored(revision).await)?,
            None => self.draft_to_compare_with(month.plus(-1)).await?,
        };
        Ok((self.preview(month, Preview::default()).await?, previous))
    }

    /// An open month's draft, if it has usage and can be made.
    pub(super) async fn draft_to_compare_with(&self, month: Month) -> Result<Option<Arc<Book>>> {
        let draft = unless_lasting_failure(self.preview(month, Preview::default()).await)?;
        Ok(draft.filter(|draft| !draft.days.is_empty()))
    }
}

/// A statement does without last month's column, rather than fail for it.
fn unless_lasting_failure(previous: Result<Arc<Book>>) -> Result<Option<Arc<Book>>> {
    match previous {
        Ok(book) => Ok(Some(book)),
        Err(outage) if outage.is_transient() => Err(outage),
        Err(error) => {
            tracing::warn!("the statements lack the month before: {error}");
            Ok(None)
        }
    }
}
