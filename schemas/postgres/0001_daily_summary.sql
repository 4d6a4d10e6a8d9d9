-- The daily summary and what Koku's interface reads beside it, with Koku's names and types.
-- There are no foreign key constraints: only ocp-usage writes here, and checking them would slow every row.

CREATE FUNCTION ocp_usage_id(parts text) RETURNS uuid LANGUAGE sql STABLE
    AS $$ SELECT encode(substr(sha256(convert_to(parts, 'UTF8')), 1, 16), 'hex')::uuid $$;

CREATE TABLE ocp_usage_published_days (
    source_uuid uuid,
    day date,
    fingerprint text NOT NULL,
    PRIMARY KEY (source_uuid, day)
);

CREATE TABLE reporting_ocpusagereportperiod (
    id serial PRIMARY KEY,
    cluster_id varchar(50) NOT NULL,
    cluster_alias varchar(256),
    provider_id uuid NOT NULL,
    report_period_start timestamptz NOT NULL,
    report_period_end timestamptz NOT NULL,
    summary_data_creation_datetime timestamptz,
    summary_data_updated_datetime timestamptz,
    derived_cost_datetime timestamptz,
    ocp_on_cloud_updated_datetime timestamptz,
    UNIQUE (cluster_id, report_period_start, provider_id)
);

CREATE TABLE reporting_ocp_cost_category (
    id integer PRIMARY KEY,
    name text NOT NULL UNIQUE,
    description text NOT NULL DEFAULT '',
    source_type text NOT NULL DEFAULT 'OCP',
    system_default boolean NOT NULL,
    label text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE reporting_ocp_cost_category_namespace (
    id integer PRIMARY KEY,
    namespace text NOT NULL UNIQUE,
    system_default boolean NOT NULL,
    cost_category_id integer NOT NULL
);

CREATE TABLE reporting_ocpusagelineitem_daily_summary (
    uuid uuid NOT NULL,
    report_period_id integer,
    cost_category_id integer,
    source_uuid uuid,
    cluster_id varchar(50),
    cluster_alias varchar(256),
    data_source varchar(64),
    usage_start date NOT NULL,
    usage_end date NOT NULL,
    namespace varchar(253),
    node varchar(253),
    resource_id varchar(253),
    persistentvolumeclaim varchar(253),
    persistentvolume varchar(253),
    storageclass varchar(253),
    pod_labels jsonb,
    volume_labels jsonb,
    all_labels jsonb,
    pod_usage_cpu_core_hours numeric(33,15),
    pod_request_cpu_core_hours numeric(33,15),
    pod_effective_usage_cpu_core_hours numeric(33,15),
    pod_limit_cpu_core_hours numeric(33,15),
    pod_usage_memory_gigabyte_hours numeric(33,15),
    pod_request_memory_gigabyte_hours numeric(33,15),
    pod_effective_usage_memory_gigabyte_hours numeric(33,15),
    pod_limit_memory_gigabyte_hours numeric(33,15),
    node_capacity_cpu_cores numeric(33,15),
    node_capacity_cpu_core_hours numeric(33,15),
    node_capacity_memory_gigabytes numeric(33,15),
    node_capacity_memory_gigabyte_hours numeric(33,15),
    cluster_capacity_cpu_core_hours numeric(33,15),
    cluster_capacity_memory_gigabyte_hours numeric(33,15),
    persistentvolumeclaim_capacity_gigabyte numeric(33,15),
    persistentvolumeclaim_capacity_gigabyte_months numeric(33,15),
    volume_request_storage_gigabyte_months numeric(33,15),
    persistentvolumeclaim_usage_gigabyte_months numeric(33,15),
    infrastructure_raw_cost numeric(33,15),
    infrastructure_project_raw_cost numeric(33,15),
    infrastructure_markup_cost numeric(33,15),
    infrastructure_project_markup_cost numeric(33,15),
    infrastructure_data_in_gigabytes numeric(33,15),
    infrastructure_data_out_gigabytes numeric(33,15),
    cost_model_cpu_cost numeric(33,15),
    cost_model_memory_cost numeric(33,15),
    cost_model_volume_cost numeric(33,15),
    cost_model_gpu_cost numeric(33,15),
    distributed_cost numeric(33,15),
    cost_model_rate_type text,
    monthly_cost_type text,
    raw_currency text,
    -- Koku no longer puts figures in these, and they stay null.
    infrastructure_usage_cost jsonb,
    supplementary_usage_cost jsonb,
    infrastructure_monthly_cost numeric(33,15),
    supplementary_monthly_cost numeric(33,15),
    infrastructure_monthly_cost_json jsonb,
    supplementary_monthly_cost_json jsonb,
    infrastructure_project_monthly_cost jsonb,
    supplementary_project_monthly_cost jsonb,
    PRIMARY KEY (usage_start, uuid)
) PARTITION BY RANGE (usage_start);

CREATE INDEX summary_ocp_usage_idx ON reporting_ocpusagelineitem_daily_summary (usage_start);
CREATE INDEX summary_namespace_idx ON reporting_ocpusagelineitem_daily_summary (namespace varchar_pattern_ops);
CREATE INDEX summary_node_idx ON reporting_ocpusagelineitem_daily_summary (node varchar_pattern_ops);
CREATE INDEX summary_data_source_idx ON reporting_ocpusagelineitem_daily_summary (data_source);
CREATE INDEX monthly_cost_type_idx ON reporting_ocpusagelineitem_daily_summary (monthly_cost_type);
CREATE INDEX cost_model_rate_type_idx ON reporting_ocpusagelineitem_daily_summary (cost_model_rate_type);
CREATE INDEX summary_report_period_idx ON reporting_ocpusagelineitem_daily_summary (report_period_id);
CREATE INDEX summary_cost_category_idx ON reporting_ocpusagelineitem_daily_summary (cost_category_id);
CREATE INDEX all_labels_idx ON reporting_ocpusagelineitem_daily_summary USING gin (all_labels);
CREATE INDEX pod_labels_idx ON reporting_ocpusagelineitem_daily_summary USING gin (pod_labels);
CREATE INDEX volume_labels_idx ON reporting_ocpusagelineitem_daily_summary USING gin (volume_labels);

-- Inventories. Each entry is as on the last day that had it, which ocp_usage_inventory_days remembers.

CREATE TABLE reporting_ocp_clusters (
    uuid uuid PRIMARY KEY,
    cluster_id text NOT NULL,
    cluster_alias text,
    provider_id uuid NOT NULL
);

CREATE TABLE reporting_ocp_nodes (
    uuid uuid PRIMARY KEY,
    node text NOT NULL,
    resource_id text,
    node_role text,
    architecture text,
    node_capacity_cpu_cores numeric(18,2),
    cluster_id uuid NOT NULL
);

CREATE TABLE reporting_ocp_pvcs (
    uuid uuid PRIMARY KEY,
    persistent_volume_claim text,
    persistent_volume text,
    csi_volume_handle text,
    cluster_id uuid NOT NULL
);

CREATE TABLE reporting_ocp_projects (
    uuid uuid PRIMARY KEY,
    project text NOT NULL,
    cluster_id uuid NOT NULL
);

CREATE TABLE ocp_usage_inventory_days (
    id uuid,
    day date,
    source_uuid uuid NOT NULL,
    kind text NOT NULL,
    facts text[] NOT NULL,
    PRIMARY KEY (id, day)
);
CREATE INDEX ON ocp_usage_inventory_days (source_uuid, day);

-- Label summaries. ocp_usage_label_days has a bit for each day of the month on which a label was seen,
-- so that a day can be replaced without reading the others.

CREATE TABLE ocp_usage_label_days (
    report_period_id integer NOT NULL,
    is_volume boolean NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    node text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    value text COLLATE "C" NOT NULL,
    days integer NOT NULL
);
CREATE INDEX ON ocp_usage_label_days (report_period_id);
CREATE INDEX ON ocp_usage_label_days (key, value);

CREATE TABLE reporting_ocpusagepodlabel_summary (
    uuid uuid PRIMARY KEY,
    key text NOT NULL,
    "values" text[] NOT NULL,
    report_period_id integer NOT NULL,
    namespace text NOT NULL,
    node text,
    UNIQUE (key, report_period_id, namespace, node)
);
CREATE TABLE reporting_ocpstoragevolumelabel_summary (LIKE reporting_ocpusagepodlabel_summary INCLUDING ALL);

CREATE TABLE reporting_ocptags_values (
    uuid uuid PRIMARY KEY,
    key text NOT NULL,
    value text NOT NULL,
    cluster_ids text[] NOT NULL,
    cluster_aliases text[] NOT NULL,
    namespaces text[] NOT NULL,
    nodes text[],
    UNIQUE (key, value)
);

-- The interface's summaries.

DO $$
DECLARE
    common text := 'id uuid NOT NULL, cluster_id text, cluster_alias text, usage_start date NOT NULL,
        usage_end date NOT NULL, source_uuid uuid, cost_model_rate_type text, cost_category_id integer,
        raw_currency text, cost_model_cpu_cost numeric(33,15), cost_model_memory_cost numeric(33,15),
        cost_model_volume_cost numeric(33,15), cost_model_gpu_cost numeric(33,15)';
    costs text := ', infrastructure_raw_cost numeric(33,15), infrastructure_markup_cost numeric(33,15),
        distributed_cost numeric(33,15)';
    unused text := ', infrastructure_usage_cost jsonb, supplementary_usage_cost jsonb';
    monthly text := unused || ', infrastructure_monthly_cost_json jsonb, supplementary_monthly_cost_json jsonb';
    resources text := ', resource_ids varchar(256)[], resource_count integer, data_source varchar(64)';
    node text := ', node varchar(253)';
    project text := ', namespace varchar(253)';
    requests text := ', pod_request_cpu_core_hours numeric(33,15), pod_request_memory_gigabyte_hours numeric(33,15)';
    pod text := costs || monthly || resources || requests || ',
        pod_usage_cpu_core_hours numeric(33,15), pod_effective_usage_cpu_core_hours numeric(33,15),
        pod_limit_cpu_core_hours numeric(33,15), pod_usage_memory_gigabyte_hours numeric(33,15),
        pod_effective_usage_memory_gigabyte_hours numeric(33,15), pod_limit_memory_gigabyte_hours numeric(33,15),
        cluster_capacity_cpu_core_hours numeric(33,15), cluster_capacity_memory_gigabyte_hours numeric(33,15)';
    claim text := ', persistentvolumeclaim varchar(253), storageclass varchar(253),
        persistentvolumeclaim_usage_gigabyte_months numeric(33,15),
        persistentvolumeclaim_capacity_gigabyte_months numeric(33,15)';
    volume text := costs || monthly || resources || claim || ', volume_request_storage_gigabyte_months numeric(33,15)';
    network text := costs || resources || ', infrastructure_data_in_gigabytes numeric(33,15),
        infrastructure_data_out_gigabytes numeric(33,15)';
    name text;
    columns text;
BEGIN
    FOR name, columns IN VALUES
        ('cost_summary', costs || monthly),
        ('cost_summary_by_node', costs || monthly || node),
        ('cost_summary_by_project', costs || unused || project
            || ', infrastructure_project_monthly_cost jsonb, supplementary_project_monthly_cost jsonb'),
        ('pod_summary', pod),
        ('pod_summary_by_node', pod || node || ', node_capacity_cpu_cores numeric(33,15),
            node_capacity_cpu_core_hours numeric(33,15), node_capacity_memory_gigabytes numeric(33,15),
            node_capacity_memory_gigabyte_hours numeric(33,15)'),
        ('pod_summary_by_project', pod || project),
        ('volume_summary', volume),
        ('volume_summary_by_project', volume || project),
        ('network_summary', network),
        ('network_summary_by_node', network || node),
        ('network_summary_by_project', network || project),
        ('vm_summary', costs || project || node || requests || claim
            || ', vm_name text, pod_labels jsonb, resource_ids varchar(256)[]'),
        ('gpu_summary', project || node || ', vendor_name varchar(128), model_name varchar(128),
            gpu_uuid varchar(128), mig_instance_id varchar(128), gpu_mode text, mig_profile text, mig_strategy text,
            mig_slice_count integer, gpu_max_slices integer, gpu_count integer,
            memory_capacity_gb numeric(33,15), mig_memory_capacity_gb numeric(33,15)')
    LOOP
        name := 'reporting_ocp_' || name || '_p';
        EXECUTE format('CREATE TABLE %I (%s, PRIMARY KEY (usage_start, id)) PARTITION BY RANGE (usage_start)',
            name, common || columns);
        IF strpos(columns, node) > 0 THEN
            EXECUTE format('CREATE INDEX ON %I (node)', name);
        END IF;
        IF strpos(columns, project) > 0 THEN
            EXECUTE format('CREATE INDEX ON %I (namespace)', name);
        END IF;
    END LOOP;
END
$$;
