//! Answers queries. One engine serves every organisation and caller of a process.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::Semaphore;

use super::answers::{AnswerCache, AnswerKey};
use super::bill_balances::{BalanceCache, months_with_lines};
use super::breakdown::{Breakdown, BreakdownQuery};
use super::day::Layout;
use super::itemized::{ItemReader, MonthCosts, MonthSurvey};
use super::listings::Intervals;
use super::period::{Period, PeriodBuilder, PeriodKind};
use super::question::{QueryLimits, Question};
use super::reader::{DayReader, DayRequest, RollUpReads};
use super::report::Report;
use super::request::{Query, days_of};
use super::survey::{Survey, SurveyCache};
use super::visibility::Visibility;
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::costing::matching::Balance;
use crate::costing::pricing::PricePeriod;
use crate::lake::owners::Owners;
use crate::lake::{DayRange, LakeReader, OrgSettings, Scope};

/// How many days that are at hand go to a blocking thread together.
const DAYS_PER_STEP: usize = 128;
/// Each holds its groups and the days that it has read ahead. Further queries wait.
const QUERIES_AT_ONCE: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct EngineOptions {
    /// Half is for days, and the rest for surveys, answers and itemized months. With 0 every answer is read from the lake.
    pub cache_bytes: u64,
    /// For how long one listing of an organisation vouches for the cache. No answer lags the lake by more.
    pub listing_trusted_for: Duration,
    /// The pause between two searches for damage behind the roll-ups of an organisation that is being queried.
    pub between_audits: Duration,
    pub limits: QueryLimits,
}

impl EngineOptions {
    pub const FOR_ONE_QUERY: Self = Self {
        cache_bytes: 0,
        ..Self::LONG_LIVED
    };

    pub const LONG_LIVED: Self = Self {
        cache_bytes: 320 << 20,
        listing_trusted_for: Duration::from_secs(2),
        between_audits: Duration::from_secs(60),
        limits: QueryLimits::DEFAULT,
    };
}

pub struct Engine {
    pub(super) lake: Arc<LakeReader>,
    limits: QueryLimits,
    surveys: Option<SurveyCache>,
    pub(super) days: DayReader,
    items: ItemReader,
    answers: Arc<AnswerCache>,
    balances: BalanceCache,
    turns: Semaphore,
}

impl Engine {
    /// Reads nothing yet.
    pub fn new(lake: Arc<LakeReader>, options: EngineOptions) -> Self {
        let survey_bytes = options.cache_bytes / 5;
        let item_bytes = options.cache_bytes / 10;
        let answer_bytes = options.cache_bytes / 5;
        let intervals = Intervals {
            listing_trusted_for: options.listing_trusted_for,
            between_audits: options.between_audits,
        };
        Self {
            limits: options.limits,
            surveys: (options.cache_bytes > 0)
                .then(|| SurveyCache::new(lake.clone(), survey_bytes, intervals)),
            days: DayReader::new(options.cache_bytes - survey_bytes - item_bytes - answer_bytes),
            items: ItemReader::new(item_bytes),
            answers: Arc::new(AnswerCache::new(answer_bytes)),
            balances: BalanceCache::default(),
            turns: Semaphore::new(QUERIES_AT_ONCE),
            lake,
        }
    }

    /// Answers a query with what `visibility` covers. Its notes and errors name nothing else.
    ///
    /// A query that is too large fails with `LimitExceeded`, whose subject is the parameter to narrow.
    pub async fn answer(
        &self,
        org: &OrgId,
        query: &Query,
        visibility: &Visibility,
        today: Day,
    ) -> Result<Report> {
        let report = self.report(self.question(org, query, visibility, today)).await;
        report.map_err(|error| visibility.shown_error(error))
    }

    /// How much of each bill of a billing month reached a cluster. It covers the whole organisation.
    pub async fn bill_balances(&self, org: &OrgId, month: Month, today: Day) -> Result<Arc<[Balance]>> {
        let bills = self.lake.bills.around(org, month).await?;
        let mut usage = Vec::new();
        for month in months_with_lines(&bills, month) {
            usage.push(self.survey_month(org, month, today).await?.fingerprint());
        }
        self.balances.get(&self.lake, org, month, &bills, &usage).await
    }

    /// Breaks down what `visibility` covers, within the same limits as [`Self::answer`].
    pub async fn break_down(
        &self,
        org: &OrgId,
        query: &BreakdownQuery,
        visibility: &Visibility,
        today: Day,
    ) -> Result<Breakdown> {
        let _turn = self.turns.acquire().await;
        let answer = async {
            let mut question = self.question(org, &Query::default(), visibility, today);
            let survey = Box::pin(self.survey(&question, query.days)).await?;
            question.query = query.resolved(&survey);
            let question = Arc::new(question);
            let period = self.add_up_surveyed(&question, survey, PeriodKind::Asked).await?;
            blocking(move || Ok(Breakdown::new(&question, period))).await
        };
        answer.await.map_err(|error| visibility.shown_error(error))
    }

    /// The account's currency, by the survey that a query of these days shares.
    pub async fn currency(
        &self,
        org: &OrgId,
        days: DayRange,
        visibility: &Visibility,
        today: Day,
    ) -> Result<String> {
        let question = self.question(org, &Query::default(), visibility, today);
        match Box::pin(self.survey(&question, days)).await {
            Ok(survey) => Ok(survey.settings.currency().to_owned()),
            Err(error) => Err(visibility.shown_error(error)),
        }
    }

    /// Answers as if `prices` held for every day. Nothing is stored.
    pub async fn preview(
        &self,
        org: &OrgId,
        query: &Query,
        prices: Vec<PricePeriod>,
        today: Day,
    ) -> Result<Report> {
        let question = Question {
            preview: Some(prices),
            ..self.question(org, query, &Visibility::Everything, today)
        };
        self.report(question).await
    }

    /// As [`Self::answer`], but as if these were the owners on every day. Nothing is stored.
    pub async fn answer_with_owners(
        &self,
        org: &OrgId,
        query: &Query,
        owners: &Owners,
        visibility: &Visibility,
        today: Day,
    ) -> Result<Report> {
        let question = Question {
            previewed_owners: Some(owners.clone()),
            ..self.question(org, query, visibility, today)
        };
        let report = self.report(question).await;
        report.map_err(|error| visibility.shown_error(error))
    }

    /// The settings as they are stored now.
    pub(super) async fn settings(&self, org: &OrgId, visibility: &Visibility) -> Result<OrgSettings> {
        let settings = self.lake.settings.current(org).await;
        settings.map_err(|error| visibility.shown_error(error))
    }

    /// The last day on which a cluster within the grant has usage, of any project.
    pub async fn last_day(&self, org: &OrgId, visibility: &Visibility, today: Day) -> Result<Option<Day>> {
        let question = self.question(org, &Query::default(), visibility, today);
        let survey = Box::pin(self.survey(&question, DayRange::ALL)).await;
        let survey = survey.map_err(|error| visibility.shown_error(error))?;
        let sources = survey.sources.iter();
        let granted = sources.filter(|facts| question.needs(&facts.registered.cluster_id));
        Ok(granted.flat_map(|facts| facts.days()).max())
    }

    /// Makes the next query list the organisation again, so that it sees what this process has just stored.
    pub fn notice_change(&self, org: &OrgId) {
        if let Some(cache) = &self.surveys {
            cache.notice_change(org);
        }
    }

    /// What the whole organisation's cost of a month follows from. It reads no summary.
    pub async fn survey_month(&self, org: &OrgId, month: Month, today: Day) -> Result<MonthSurvey> {
        let question = self.question(org, &Query::default(), &Visibility::Everything, today);
        let survey = Box::pin(self.survey(&question, days_of(month))).await?;
        Box::pin(MonthSurvey::new(&self.lake, org, month, survey)).await
    }

    /// A month's cost item by item, with the value of the namespace's label `label_key`. The caller narrows it.
    pub async fn itemize(
        &self,
        month: &MonthSurvey,
        label_key: Option<&str>,
        today: Day,
    ) -> Result<MonthCosts> {
        let _turn = self.turns.acquire().await;
        Box::pin(self.items.read(&self.lake, month, label_key, today)).await
    }

    fn question(&self, org: &OrgId, query: &Query, visibility: &Visibility, today: Day) -> Question {
        Question {
            org: org.clone(),
            query: query.clone(),
            visibility: visibility.clone(),
            today,
            preview: None,
            previewed_owners: None,
            limits: self.limits,
        }
    }

    async fn report(&self, question: Question) -> Result<Report> {
        let mut key = None;
        if let Some(surveys) = &self.surveys {
            key = AnswerKey::of(&question, Box::pin(surveys.listing_version(&question.org)).await?);
            if let Some(kept) = key.as_ref().and_then(|key| self.answers.get(key)) {
                surveys.audit_if_due(&question.org);
                return blocking(move || Ok(Report::clone(&kept))).await;
            }
        }

        let _turn = self.turns.acquire().await;
        let question = Arc::new(question);
        let asked = self.add_up(&question, PeriodKind::Asked).await?;
        let compared = match question.query.against {
            Some(month) => Some(self.add_up(&question, PeriodKind::Compared(month)).await?),
            None => None,
        };
        let key = key.filter(|key| {
            let mut periods = std::iter::once(&asked).chain(&compared);
            periods.all(|period| period.findings.lasts_for == Some(key.listing))
        });
        let answers = self.answers.clone();
        blocking(move || {
            let report = Report::new(&question, asked, compared);
            if let Some(key) = key {
                answers.keep(key, Arc::new(report.clone()));
            }
            Ok(report)
        })
        .await
    }

    async fn add_up(&self, question: &Arc<Question>, kind: PeriodKind) -> Result<Period> {
        let survey = Box::pin(self.survey(question, kind.days(question))).await?;
        self.add_up_surveyed(question, survey, kind).await
    }

    async fn add_up_surveyed(
        &self,
        question: &Arc<Question>,
        survey: Arc<Survey>,
        kind: PeriodKind,
    ) -> Result<Period> {
        let layout_in = |month| {
            let owners = question.owners_in(&survey.settings, month);
            Arc::new(Layout::new(&question.query, &survey.settings, month, owners))
        };
        let layout = layout_in(question.today.month());
        let mut period = PeriodBuilder::new(question.clone(), survey.clone(), layout.clone(), kind);

        let roll_ups = RollUpReads::new(&survey, &layout, question.preview.as_deref());
        let wanted = period.wanted_days()?;
        let mut layouts = BTreeMap::new();
        for month in wanted.iter().map(|place| place.day.month()) {
            layouts.entry(month).or_insert_with(|| layout_in(month));
        }
        let mut reads = Vec::new();
        for place in wanted {
            let previewed = question.preview.as_deref().unwrap_or_default();
            let request = DayRequest {
                source: &survey.sources[place.source].registered.source,
                day: place.day,
                layout: &layouts[&place.day.month()],
                versions: &survey.versions,
                roll_ups: &roll_ups,
                preview: PricePeriod::model_in(previewed, place.day.month()),
            };
            reads.push(async move { (place, self.days.read(&self.lake, request).await) });
        }
        let mut steps = futures::stream::iter(reads)
            .buffered(roll_ups.days_at_once())
            .ready_chunks(DAYS_PER_STEP);
        while let Some(days) = steps.next().await {
            period = blocking(move || {
                for (place, read) in days {
                    period.add(place, read)?;
                }
                Ok(period)
            })
            .await?;
        }
        if let Some(cache) = &self.surveys {
            cache.audit_if_due(&question.org);
        }
        blocking(move || Ok(period.finish())).await
    }

    async fn survey(&self, question: &Question, days: DayRange) -> Result<Arc<Survey>> {
        let org = &question.org;
        if let Some(cache) = &self.surveys {
            return cache.get(org, days).await;
        }
        let mut scope = Scope {
            days,
            ..Scope::of_org(org)
        };
        // With nobody to share the survey, one cluster's is enough, unless notes need the names of the others.
        let names_one_cluster =
            question.query.cluster.is_some() && question.query.named_clusters().len() == 1;
        if names_one_cluster && question.visibility.is_everything() {
            scope.cluster.clone_from(&question.query.cluster);
            let survey = Survey::read(&self.lake, org, &scope).await?;
            if !survey.sources.is_empty() {
                return Ok(Arc::new(survey));
            }
            scope.cluster = None;
        }
        Ok(Arc::new(Survey::read(&self.lake, org, &scope).await?))
    }
}
