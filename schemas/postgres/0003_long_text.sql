-- Names and labels of any length. Koku's limits, and indexes over whole labels, would refuse a day for one text.

-- Taken before any other table, as it is when a day is replaced, so that nobody deadlocks.
LOCK TABLE reporting_ocpusagelineitem_daily_summary;

-- A B-tree's entry holds 2,704 bytes, and a character takes up to four.
DROP INDEX ocp_usage_label_days_key_value_idx;
CREATE INDEX ocp_usage_label_days_start_idx ON ocp_usage_label_days (left(key, 256), left(value, 256));

DO $$
DECLARE
    relation regclass;
    name text;
    unlimited text;
BEGIN
    -- These rows stay unique, because their primary key is a digest of the same columns.
    FOR relation, name IN
        SELECT conrelid, conname FROM pg_constraint
        WHERE contype = 'u' AND conrelid IN ('reporting_ocpusagepodlabel_summary'::regclass,
            'reporting_ocpstoragevolumelabel_summary'::regclass, 'reporting_ocptags_values'::regclass)
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', relation, name);
        EXECUTE format('CREATE INDEX ON %s USING spgist (key)', relation);
    END LOOP;

    FOR relation, name, unlimited IN
        SELECT attrelid, attname, format_type(atttypid, NULL)
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relnamespace = quote_ident(current_schema())::regnamespace
            AND relname LIKE 'reporting\_ocp%' AND relkind IN ('r', 'p') AND NOT relispartition
            AND atttypid IN ('varchar'::regtype, 'varchar[]'::regtype) AND atttypmod <> -1
            AND attname <> 'data_source'
    LOOP
        BEGIN
            EXECUTE format('ALTER TABLE %s ALTER COLUMN %I TYPE %s', relation, name, unlimited);
        EXCEPTION WHEN feature_not_supported THEN
            -- Somebody's view reads the column. To fail here would keep every day out, whatever its text.
            RAISE WARNING '%.% keeps its length limit: %', relation, name, SQLERRM;
        END;
    END LOOP;
END
$$;
