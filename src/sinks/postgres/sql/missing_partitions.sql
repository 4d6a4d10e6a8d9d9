-- The statements that create a month's missing partitions.
-- $1 ends a partition's name, $2 is the month's first day and $3 that of the next month.
SELECT format('CREATE TABLE %I PARTITION OF %I FOR VALUES FROM (%L) TO (%L)', relname || $1, relname, $2::text, $3::text)
FROM pg_class parent
WHERE relkind = 'p'
    AND relnamespace = quote_ident(current_schema())::regnamespace
    AND relname LIKE 'reporting\_ocp%'
    AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = parent.relnamespace AND relname = (parent.relname || $1)::name)
-- The summary is locked first, as it is when a day is replaced, so that nobody deadlocks.
ORDER BY relname <> 'reporting_ocpusagelineitem_daily_summary', relname
