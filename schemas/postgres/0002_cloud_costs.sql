-- Each project's part of the cloud bills, under Koku's names. Texts have no length limit and amounts have
-- the summary's 15 decimals, so that no provider's id is refused and the tables sum to the same figure.

DO $$
DECLARE
    common text := 'uuid uuid NOT NULL, source_uuid uuid, report_period_id integer, cluster_id text,
        cluster_alias text, usage_start date NOT NULL, usage_end date NOT NULL';
    project text := ', cost_entry_bill_id integer, cost_category_id integer, data_source text, namespace text,
        node text, persistentvolumeclaim text, persistentvolume text, storageclass text, resource_id text,
        pod_labels jsonb, tags jsonb, instance_type text, data_transfer_direction text,
        infrastructure_data_in_gigabytes numeric(33,15), infrastructure_data_out_gigabytes numeric(33,15)';
    cloud text;
    service text;
    -- What both of a cloud's tables have, and what only the projects' has.
    summed text;
    detail text;
    name text;
    indexed text;
BEGIN
    FOR cloud, service, summed, detail IN VALUES
        ('aws', 'product_code',
            ', usage_account_id text, product_code text, region text, currency_code text,
            unblended_cost numeric(33,15), markup_cost numeric(33,15), blended_cost numeric(33,15),
            markup_cost_blended numeric(33,15), savingsplan_effective_cost numeric(33,15),
            markup_cost_savingsplan numeric(33,15), reservation_effective_cost numeric(33,15),
            calculated_amortized_cost numeric(33,15), markup_cost_amortized numeric(33,15)',
            ', product_family text, availability_zone text, account_alias_id integer, unit text,
            usage_amount numeric(33,15), normalized_usage_amount double precision, aws_cost_category jsonb'),
        ('azure', 'service_name',
            ', subscription_guid text, subscription_name text, service_name text, resource_location text,
            currency text, pretax_cost numeric(33,15), markup_cost numeric(33,15)',
            ', unit_of_measure text, usage_quantity numeric(33,15)'),
        ('gcp', 'service_id',
            ', account_id text, project_id text, project_name text, service_id text, service_alias text,
            region text, invoice_month text, currency text, unblended_cost numeric(33,15),
            markup_cost numeric(33,15), credit_amount numeric(33,15)',
            ', sku_id text, sku_alias text, unit text, usage_amount numeric(33,15)')
    LOOP
        name := 'reporting_ocp' || cloud || 'costlineitem_project_daily_summary_p';
        EXECUTE format('CREATE TABLE %I (%s, PRIMARY KEY (usage_start, uuid)) PARTITION BY RANGE (usage_start)',
            name, common || project || summed || detail);
        FOREACH indexed IN ARRAY ARRAY['namespace', 'node', 'resource_id', service] LOOP
            EXECUTE format('CREATE INDEX ON %I (%I)', name, indexed);
        END LOOP;
        EXECUTE format('CREATE INDEX ON %I USING gin (pod_labels)', name);
        EXECUTE format('CREATE TABLE %I (%s, PRIMARY KEY (usage_start, uuid)) PARTITION BY RANGE (usage_start)',
            'reporting_ocp' || cloud || '_daily_summary_p', common || summed);
    END LOOP;
END
$$;
